// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "html.h"
#include "message.h"
#include "text.h"

/* clang-format off */
static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<style>\n"
	":root{color-scheme:light dark;--plain:#5b8fc7;--mark:#d55e00;--flag:#e6b000;--rule:#8884}\n"
	"body{font:15px/1.45 system-ui,sans-serif;max-width:84em;margin:2em auto;padding:0 1em;overflow-wrap:anywhere}\n"
	"h1{font-size:1.35em;font-weight:600}h2{font-size:1.1em;margin:2em 0 .4em}\n"
	".about,small,th{opacity:.75}\n"
	".notes{border-left:4px solid var(--flag);background:#e6b00022;padding:.5em 1em .5em 2em}\n"
	".flag{background:var(--flag);color:#000;border-radius:3px;padding:0 .35em;font-size:.85em}\n"
	".scroll{overflow-x:auto}\n"
	"table{border-collapse:collapse;width:100%;font-size:.88em;font-variant-numeric:tabular-nums}\n"
	"td,th{padding:.25em .5em;border-bottom:1px solid var(--rule);text-align:left;overflow-wrap:normal}td{white-space:nowrap}\n"
	"td:first-child{white-space:normal;overflow-wrap:break-word;max-width:30em}\n"
	".r{text-align:right}td svg{width:9em;height:1.2em}\n"
	".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(26em,100%),1fr));gap:1em 2em}\n"
	"figure{margin:0;align-self:end}svg{display:block}\n"
	"figure svg{width:100%;height:4.5em;border-bottom:1px solid var(--rule);overflow:visible}\n"
	"figure>small{display:flex;justify-content:space-between}\n"
	"rect{fill:var(--plain)}rect.mark{fill:var(--mark);stroke:var(--mark);stroke-width:2}rect.flagged{fill:var(--flag)}\n"
	"rect,line{vector-effect:non-scaling-stroke}line{stroke:currentColor;stroke-dasharray:3 3;opacity:.6}\n"
	".bar{display:flex;height:2em;margin:.3em 0}.bar span{border-right:1px solid Canvas}\n"
	".key{display:inline-block;margin-right:1.2em}.key i{display:inline-block;width:.8em;height:.8em;margin-right:.3em}\n"
	"</style>\n";
/* clang-format on */

/* The shares of each level add up to all the slots. */
static const struct share {
	int level;
	const char *metric, *colour;
} shares[] = {
	{ 1, "retiring", "#009e73" },		{ 1, "bad_speculation", "#cc79a7" },
	{ 1, "frontend_bound", "#0072b2" },	{ 1, "backend_bound", "#d55e00" },
	{ 2, "light_operations", "#009e73" },	{ 2, "heavy_operations", "#7fceb9" },
	{ 2, "branch_mispredicts", "#cc79a7" }, { 2, "machine_clears", "#e5bcd3" },
	{ 2, "fetch_latency", "#0072b2" },	{ 2, "fetch_bandwidth", "#7fb8d8" },
	{ 2, "memory_bound", "#d55e00" },	{ 2, "core_bound", "#eaae7f" },
};

void html_print(FILE *file, const char *text)
{
	const size_t size = TEXT_ESCAPED_SIZE(strlen(text));
	char *safe = text_escape(xcalloc(size, 1), size, text);

	for (const char *c = safe; *c; c++) {
		if (strchr("<>&\"'", *c))
			fprintf(file, "&#%d;", *c);
		else
			fputc(*c, file);
	}
	free(safe);
}

void html_wrap(FILE *file, const char *before, const char *text, const char *after)
{
	fputs(before, file);
	html_print(file, text);
	fputs(after, file);
}

void html_begin(FILE *file, const char *title, const char *verdict)
{
	fputs(head, file);
	html_wrap(file, "<title>", title, "</title>\n");
	html_wrap(file, "<h1>", verdict, "</h1>\n");
}

void html_notes(FILE *file, char *const *notes, size_t nr_notes)
{
	for (size_t i = 0; i < nr_notes; i++)
		html_wrap(file, i ? "<li>" : "<ul class=\"notes\">\n<li>", notes[i],
			  i + 1 < nr_notes ? "</li>\n" : "</li>\n</ul>\n");
}

void html_flags(FILE *file, uint32_t flags)
{
	if (flags)
		html_wrap(file, " <span class=\"flag\">", words_of_flags(flags).text, "</span>");
}

static void print_cell(FILE *file, const struct table *table, size_t row, size_t column,
		       const char *flags)
{
	const char *tag = row ? "td" : "th";

	fprintf(file, "<%s%s>", tag, table->align[column] == 'r' ? " class=\"r\"" : "");
	html_print(file, table->cells[row + column]);
	if (*flags)
		html_wrap(file, " <span class=\"flag\">", flags, "</span>");
	fprintf(file, "</%s>", tag);
}

/* Flags and drawings go beside the name, where a narrow window does not hide them. */
void html_table(FILE *file, const struct table *table,
		void (*draw)(FILE *file, size_t row, const void *data), const void *data)
{
	const size_t nr_columns = strlen(table->align), last = nr_columns - 1;
	bool *shown = xcalloc(nr_columns, sizeof(*shown));
	size_t first = 0;

	for (size_t column = nr_columns; column--;) {
		shown[column] = table_has_column(table, column);
		first = shown[column] ? column : first;
	}
	fputs("<div class=\"scroll\"><table>\n", file);
	for (size_t row = 0; row < table->nr_cells; row += nr_columns) {
		fputs("<tr>", file);
		print_cell(file, table, row, first, row ? table->cells[row + last] : "");
		fputs(draw ? "<td>" : "", file);
		if (draw && row)
			draw(file, row / nr_columns - 1, data);
		fputs(draw ? "</td>" : "", file);
		for (size_t column = first + 1; column < last; column++)
			if (shown[column])
				print_cell(file, table, row, column, "");
		fputs("</tr>\n", file);
	}
	fputs("</table></div>\n", file);
	free(shown);
}

static struct gpmu_figure find_share(const struct gpmu_job *job, const struct share *share)
{
	for (size_t i = 0; i < job->nr_totals; i++)
		if (job->quantities[i].kind == GPMU_QUANTITY_METRIC &&
		    !strcmp(job->quantities[i].name, share->metric))
			return job->quantities[i].total;
	return (struct gpmu_figure){ .value = NAN };
}

static bool has_level(const struct gpmu_job *job, int level)
{
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++)
		if (shares[i].level == level && isnan(find_share(job, &shares[i]).value))
			return false;
	return true;
}

bool html_has_topdown(const struct gpmu_job *job)
{
	return has_level(job, 1);
}

void html_topdown(FILE *file, const struct gpmu_job *job)
{
	for (int level = 1; level <= 2 && has_level(job, level); level++) {
		uint32_t flags = 0;

		fputs("<div class=\"bar\">", file);
		for (const struct share *share = shares; share < shares + ARRAY_SIZE(shares);
		     share++)
			if (share->level == level)
				fprintf(file,
					"<span style=\"width:%.2f%%;background:%s\" title=\"%s\"></span>",
					fmax(find_share(job, share).value, 0), share->colour,
					share->metric);
		fputs("</div>\n<p>", file);
		for (const struct share *share = shares; share < shares + ARRAY_SIZE(shares);
		     share++) {
			if (share->level != level)
				continue;
			fprintf(file,
				"<span class=\"key\"><i style=\"background:%s\"></i>%s %.1f%%</span>",
				share->colour, share->metric, find_share(job, share).value);
			flags |= find_share(job, share).flags;
		}
		html_flags(file, flags);
		fputs("</p>\n", file);
	}
}

void html_end(FILE *file, uint32_t flags)
{
	fputs(flags ? "<h2>Flags</h2>\n" : "", file);
	for (; flags; flags &= flags - 1) {
		fputs("<p>", file);
		html_flags(file, flags & -flags);
		html_wrap(file, " The count ", gpmu_count_flag_text(flags & -flags), ".</p>\n");
	}
	fputs("</html>\n", file);
}
