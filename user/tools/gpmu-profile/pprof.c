// SPDX-License-Identifier: GPL-2.0-or-later
/* A profile in pprof's format: a protocol buffer, as its profile.proto has it, in gzip. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <zlib.h>

#include "message.h"
#include "profile.h"

#define GZIP_WINDOW (MAX_WBITS + 16)

/* The numbers of the fields. */
enum {
	ID = 1, /* of a mapping, a location or a function */

	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,

	TYPE_NAME = 1,
	TYPE_UNIT = 2,

	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,

	LABEL_KEY = 1,
	LABEL_NUMBER = 3,

	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,

	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

enum wire {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
};

struct buffer {
	unsigned char *bytes;
	size_t size;
};

struct writer {
	const struct profile *profile;
	struct buffer out;
	json_t *strings; /* from each to its number */
	json_t *mappings; /* the ids that are in use: a mapping's is the number of its path */
	uint64_t nr_locations;
};

static void put_byte(struct buffer *buffer, unsigned char byte)
{
	buffer->bytes = xgrow(buffer->bytes, buffer->size, 1);
	buffer->bytes[buffer->size++] = byte;
}

static void put_varint(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		put_byte(buffer, (unsigned char)(value | 0x80));
	put_byte(buffer, (unsigned char)value);
}

static void put_number(struct buffer *buffer, unsigned int field, uint64_t value)
{
	put_varint(buffer, field << 3 | WIRE_NUMBER);
	put_varint(buffer, value);
}

static void put_bytes(struct buffer *buffer, unsigned int field, const void *bytes, size_t size)
{
	put_varint(buffer, field << 3 | WIRE_BYTES);
	put_varint(buffer, size);
	for (size_t i = 0; i < size; i++)
		put_byte(buffer, ((const unsigned char *)bytes)[i]);
}

/* Leaves @part empty. */
static void put_message(struct buffer *buffer, unsigned int field, struct buffer *part)
{
	put_bytes(buffer, field, part->bytes, part->size);
	free(part->bytes);
	*part = (struct buffer){ 0 };
}

/* A string's place in the table, to which it is added when first seen. The format wants UTF-8. */
static uint64_t string_number(struct writer *writer, const char *text)
{
	json_t *valid = record_text(text);
	const char *key = json_string_value(valid);
	const json_t *known = json_object_get(writer->strings, key);
	const uint64_t number = known ? (uint64_t)json_integer_value(known) :
					json_object_size(writer->strings);

	if (!known) {
		record_set(writer->strings, key, json_integer((json_int_t)number));
		put_bytes(&writer->out, PROFILE_STRING, key, strlen(key));
	}
	json_decref(valid);
	return number;
}

/* A mapping says that its names are complete, so that pprof does not look for the file. */
static uint64_t mapping_id(struct writer *writer, const char *path)
{
	const uint64_t name = string_number(writer, path);
	struct buffer part = { 0 };
	char key[24];

	snprintf(key, sizeof(key), "%" PRIu64, name);
	if (json_object_get(writer->mappings, key))
		return name;
	record_set(writer->mappings, key, json_true());
	put_number(&part, ID, name);
	put_number(&part, MAPPING_LIMIT, UINT64_MAX);
	put_number(&part, MAPPING_FILE, name);
	put_number(&part, MAPPING_HAS_FUNCTIONS, true);
	put_number(&part, MAPPING_HAS_FILES, true);
	put_number(&part, MAPPING_HAS_LINES, true);
	put_message(&writer->out, PROFILE_MAPPING, &part);
	return name;
}

/* pprof joins functions that have one name and file, so each location may have its own. */
static uint64_t put_location(struct writer *writer, const char *name, const char *object,
			     const struct source *source)
{
	const uint64_t id = ++writer->nr_locations;
	struct buffer part = { 0 }, line = { 0 };

	put_number(&part, ID, id);
	put_number(&part, FUNCTION_NAME, string_number(writer, name));
	put_number(&part, FUNCTION_FILE, string_number(writer, source->file ?: ""));
	put_message(&writer->out, PROFILE_FUNCTION, &part);

	put_number(&line, LINE_FUNCTION, id);
	put_number(&line, LINE_NUMBER, source->file ? (uint64_t)source->line : 0);
	put_number(&part, ID, id);
	put_number(&part, LOCATION_MAPPING, mapping_id(writer, object));
	put_number(&part, LOCATION_ADDRESS, source->address);
	put_message(&part, LOCATION_LINE, &line);
	put_message(&writer->out, PROFILE_LOCATION, &part);
	return id;
}

static bool is_written(const struct profile *profile, size_t event)
{
	return profile->plan->original[event] == event &&
	       !(profile->totals[event].flags & GPMU_COUNT_NOT_COUNTED);
}

static void put_sample(struct writer *writer, uint64_t location, const struct gpmu_sampled *cells,
		       pid_t tid)
{
	struct buffer part = { 0 }, label = { 0 };

	put_number(&part, SAMPLE_LOCATION, location);
	for (size_t event = 0; event < writer->profile->plan->nr_events; event++)
		if (is_written(writer->profile, event))
			put_number(&part, SAMPLE_VALUE, cells[event].count);
	if (tid) {
		put_number(&label, LABEL_KEY, string_number(writer, "thread"));
		put_number(&label, LABEL_NUMBER, (uint64_t)tid);
		put_message(&part, SAMPLE_LABEL, &label);
	}
	put_message(&writer->out, PROFILE_SAMPLE, &part);
}

/* Each address is a row here. Returns the cells by row and event, as profile_settle() makes them. */
static struct gpmu_sampled *settle_spots(const struct profile *profile)
{
	const size_t nr = profile->nr_spots, nr_events = profile->plan->nr_events;
	struct gpmu_samples *sums = xcalloc((nr + 1) * nr_events, sizeof(*sums));
	struct gpmu_sampled *cells = xcalloc((nr + NR_UNSAMPLED_ROWS) * nr_events, sizeof(*cells));

	for (size_t i = 0; i <= nr; i++)
		memcpy(&sums[i * nr_events], i < nr ? profile->spots[i]->samples : profile->lost,
		       nr_events * sizeof(*sums));
	for (size_t event = 0; event < nr_events; event++)
		gpmu_samples_settle(&sums[event], nr + 1, nr_events, profile->totals[event].count,
				    &cells[event]);
	free(sums);
	return cells;
}

static void put_samples(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	struct gpmu_sampled *all = settle_spots(profile), *cells = all;

	/* pprof takes the first mapping for the program. */
	if (*profile->rows->object)
		mapping_id(writer, profile->rows->object);
	for (size_t i = 0; i < profile->nr_spots; i++, cells += profile->plan->nr_events) {
		const struct spot *spot = profile->spots[i];
		const struct source source = spot_describe(spot, true);
		char *name = spot_name(spot, &source);

		put_sample(writer,
			   put_location(writer, name, spot->object ? spot->object->path : name,
					&source),
			   cells, spot->tid);
		free(name);
	}
	for (size_t i = profile->nr_rows - NR_UNSAMPLED_ROWS; i < profile->nr_rows;
	     i++, cells += profile->plan->nr_events)
		put_sample(writer,
			   put_location(writer, profile->rows[i].name, profile->rows[i].name,
					&(struct source){ 0 }),
			   cells, 0);
	free(all);
}

static void put_types(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	for (size_t event = 0; event < profile->plan->nr_events; event++) {
		const char *name = gpmu_events_get(profile->plan->events, event)->name;
		struct buffer part = { 0 };

		for (uint32_t flags = profile->totals[event].flags; flags; flags &= flags - 1) {
			char *note = xasprintf("%s %s", name, gpmu_count_flag_text(flags & -flags));

			put_number(&writer->out, PROFILE_COMMENT, string_number(writer, note));
			free(note);
		}
		if (!is_written(profile, event))
			continue;
		put_number(&part, TYPE_NAME, string_number(writer, name));
		put_number(&part, TYPE_UNIT, string_number(writer, "count"));
		put_message(&writer->out, PROFILE_SAMPLE_TYPE, &part);
		if (!event)
			put_number(&writer->out, PROFILE_DEFAULT_TYPE, string_number(writer, name));
	}
}

static void write_gzip(const struct buffer *buffer, FILE *file)
{
	z_stream stream = { .next_in = buffer->bytes, .avail_in = (uInt)buffer->size };
	unsigned char chunk[BUFSIZ];
	int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	while (result == Z_OK) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		result = deflate(&stream, Z_FINISH);
		fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, file);
	}
	if (result != Z_STREAM_END)
		die("--pprof: %s", zError(result));
	deflateEnd(&stream);
}

void profile_write_pprof(const struct profile *profile, FILE *file)
{
	struct writer writer = { .profile = profile,
				 .strings = allocated(json_object()),
				 .mappings = allocated(json_object()) };

	string_number(&writer, "");
	put_types(&writer);
	put_samples(&writer);
	put_number(&writer.out, PROFILE_TIME,
		   (uint64_t)time(NULL) * NSEC_PER_SEC - profile->elapsed_ns);
	put_number(&writer.out, PROFILE_DURATION, profile->elapsed_ns);
	write_gzip(&writer.out, file);
	json_decref(writer.mappings);
	json_decref(writer.strings);
	free(writer.out.bytes);
}
