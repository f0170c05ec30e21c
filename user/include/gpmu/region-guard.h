/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For C++: a region that ends with its scope. Part of <gpmu.h>. */
#ifndef GPMU_REGION_GUARD_H
#define GPMU_REGION_GUARD_H

#include <stdlib.h>
#include <string.h>

/* The program may have included <gpmu.h> as C. */
extern "C++" {

/* It copies the name, which may also be a std::string, and never throws. */
struct gpmu_region_guard {
	explicit gpmu_region_guard(const char *name)
	{
		begin(name);
	}

	template <typename String>
	explicit gpmu_region_guard(const String &name, const typename String::value_type * = NULL)
	{
		begin(name.c_str());
	}

	~gpmu_region_guard()
	{
		if (begun_)
			gpmu_region_end_any(name_);
		free(name_);
	}

	/* If not, gpmu_error_message() says why. */
	bool has_begun(void) const
	{
		return begun_;
	}

	/* clang-format off */
private:
	/* clang-format on */
	gpmu_region_guard(const gpmu_region_guard &);
	gpmu_region_guard &operator=(const gpmu_region_guard &);

	void begin(const char *name)
	{
		const size_t size = strlen(name) + 1;

		name_ = static_cast<char *>(malloc(size));
		if (name_)
			memcpy(name_, name, size);
		begun_ = name_ && !gpmu_region_begin(name_);
	}

	char *name_;
	bool begun_;
};
}

#endif
