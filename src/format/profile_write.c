/* Writing profiles: one step or buffer on a line, and no key at its default. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "format/profile.h"
#include "format/text.h"

/* A longer text is written out each time, or its aliases might pass the reader's limit. */
enum { LONGEST_ALIASED = 1500 };

/* A site of more than one buffer is written in full once, with a YAML anchor, and then as an alias,
 * which every YAML reader expands. */
struct site {
    const char *text;
    size_t buffers;
    size_t anchor; /* from 1, once it has been written */
};

struct sites {
    void *tree; /* of tsearch */
    size_t anchors;
};

static void write_whole_key(const char *key, uint64_t value, uint64_t absent, FILE *stream)
{
    if (value != absent)
        fprintf(stream, ", %s: %" PRIu64, key, value);
}

static void write_real(const char *before, double value, const char *after, FILE *stream)
{
    fputs(before, stream);
    text_write_real(value, stream);
    fputs(after, stream);
}

static void write_list_key(const char *indent, const char *key, size_t count, FILE *stream)
{
    fprintf(stream, "%s%s:%s\n", indent, key, count ? "" : " []");
}

static void write_strings(const char *indent, const char *key, const struct strings *list,
                          FILE *stream)
{
    if (!list->count)
        return;
    fprintf(stream, "%s%s: [", indent, key);
    for (size_t at = 0; at < list->count; at++) {
        text_write(list->items[at], stream);
        fputs(at + 1 < list->count ? ", " : "]\n", stream);
    }
}

static void write_link(const struct link link[2], const char *indent, const char *inner,
                       FILE *stream)
{
    fprintf(stream, "%s%slink:\n", indent, inner);
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        fprintf(stream, "%s%s  %s: ", indent, inner,
                direction == TO_HOST ? "to-host" : "to-device");
        write_real("{bytes-per-second: ", link[direction].bytes_per_second, "", stream);
        write_real(", latency-ns: ", link[direction].latency_ns, "}\n", stream);
    }
}

static void write_machine(const struct profile *profile, const char *indent, FILE *stream)
{
    fprintf(stream, "%sdevice: {", indent);
    if (profile->device.name) {
        fputs("name: ", stream);
        text_write(profile->device.name, stream);
        fputs(", ", stream);
    }
    if (profile->device.memory)
        fprintf(stream, "memory: %" PRIu64 ", ", profile->device.memory);
    fprintf(stream, "granularity: %" PRIu64, profile->device.granularity);
    write_whole_key("free", profile->device.free, 0, stream);
    write_whole_key("bandwidth", profile->device.bandwidth, 0, stream);
    fputs(profile->device.in_place ? ", in-place: true}\n" : "}\n", stream);

    write_link(profile->link, indent, "", stream);
    if (profile->store.present) {
        fprintf(stream, "%sstore:\n%s  device: gpu:%u\n%s  capacity: %" PRIu64 "\n", indent, indent,
                profile->store.device, indent, profile->store.capacity);
        write_link(profile->store.link, indent, "  ", stream);
    }
    if (profile->map_ns > 0 || profile->unmap_ns > 0) {
        fputs(indent, stream);
        write_real("mapping: {map-ns: ", profile->map_ns, "", stream);
        write_real(", unmap-ns: ", profile->unmap_ns, "}\n", stream);
    }
}

static int compare_sites(const void *left, const void *right)
{
    return strcmp(((const struct site *)left)->text, ((const struct site *)right)->text);
}

/* A site that finds no memory is left out, and so is written in full each time. */
static struct sites count_sites(const struct profile *profile)
{
    struct sites sites = {0};
    for (size_t buffer = 0; buffer < profile->buffer_count; buffer++) {
        const char *text = profile->buffers[buffer].site;
        struct site *site = text && strlen(text) <= LONGEST_ALIASED ? malloc(sizeof *site) : NULL;
        if (!site)
            continue;
        *site = (struct site){.text = text};
        struct site **found = tsearch(site, &sites.tree, compare_sites);
        if (found)
            (*found)->buffers++;
        if (!found || *found != site)
            free(site);
    }
    return sites;
}

static void write_site(const char *text, struct sites *sites, FILE *stream)
{
    struct site **found = tfind(&(struct site){.text = text}, &sites->tree, compare_sites);
    fputs(", site: ", stream);
    if (found && (*found)->anchor) {
        fprintf(stream, "*site%zu", (*found)->anchor);
        return;
    }
    if (found && (*found)->buffers > 1)
        fprintf(stream, "&site%zu ", (*found)->anchor = ++sites->anchors);
    text_write(text, stream);
}

static void write_buffer(const struct buffer *buffer, const char *indent, struct sites *sites,
                         FILE *stream)
{
    fprintf(stream, "%s  - {id: %" PRIu64 ", bytes: %" PRIu64, indent, buffer->id, buffer->bytes);
    write_whole_key("free", buffer->free, NO_STEP, stream);
    write_whole_key("born", buffer->born, NO_STEP, stream);
    if (buffer->subdivided)
        fputs(", subdivided: true", stream);
    if (buffer->site)
        write_site(buffer->site, sites, stream);
    fputs("}\n", stream);
}

static void write_uses(const struct profile *profile, const struct step *step, bool writes,
                       FILE *stream)
{
    const char *opening = writes ? ", writes: [" : ", reads: [";
    bool any = false;
    for (size_t at = 0; at < step->use_count; at++) {
        struct use use = profile->uses[step->first_use + at];
        if (use.writes == writes) {
            fprintf(stream, "%s%" PRIu64, any ? ", " : opening, profile->buffers[use.buffer].id);
            any = true;
        }
    }
    if (any)
        putc(']', stream);
}

static void write_ranges(const struct footprint *footprint, bool writes, FILE *stream)
{
    const char *opening = writes ? ", writes: [" : ", reads: [";
    bool any = false;
    for (size_t at = 0; at < footprint->range_count; at++) {
        const struct byte_range *range = &footprint->ranges[at];
        if (range->writes != writes)
            continue;
        fprintf(stream, "%s[%" PRIu64 ", %" PRIu64, any ? ", " : opening, range->start,
                range->bytes);
        if (range->count > 1)
            fprintf(stream, ", %" PRIu64 ", %u", range->stride, range->count);
        putc(']', stream);
        any = true;
    }
    if (any)
        putc(']', stream);
}

static void write_footprint(const struct footprint *footprint, FILE *stream)
{
    write_ranges(footprint, false, stream);
    write_ranges(footprint, true, stream);
    for (size_t at = 0; at < footprint->offset_count; at++)
        fprintf(stream, "%s%" PRIu64 "%s", at ? ", " : ", offsets: [", footprint->offsets[at],
                at + 1 < footprint->offset_count ? "" : "]");
    if (footprint->hidden)
        fputs(", hidden: true", stream);
    if (footprint->varies)
        fputs(", varies: true", stream);
}

static void write_touches(const struct profile *profile, const struct step *step, FILE *stream)
{
    bool any = false;
    for (size_t at = 0; at < step->use_count; at++) {
        struct use use = profile->uses[step->first_use + at];
        if (!use.footprint)
            continue;
        fprintf(stream, "%s{buffer: %" PRIu64, any ? ", " : ", touches: [",
                profile->buffers[use.buffer].id);
        write_footprint(use.footprint, stream);
        putc('}', stream);
        any = true;
    }
    if (any)
        putc(']', stream);
}

static void write_after(const struct profile *profile, size_t number, FILE *stream)
{
    const struct step *step = &profile->steps[number];
    if (number == 0 || (step->after_count == 1 && profile->afters[step->first_after] == number - 1))
        return;
    fputs(", after: [", stream);
    for (size_t at = 0; at < step->after_count; at++)
        fprintf(stream, "%s%u", at ? ", " : "", profile->afters[step->first_after + at]);
    putc(']', stream);
}

static void write_step(const struct profile *profile, size_t number, const char *indent,
                       FILE *stream)
{
    const struct step *step = &profile->steps[number];
    fprintf(stream, "%s  - {name: ", indent);
    text_write(step->name, stream);
    write_real(", ns: ", step->ns, "", stream);
    write_uses(profile, step, false, stream);
    write_uses(profile, step, true, stream);
    write_after(profile, number, stream);
    if (step->kind != STEP_KERNEL)
        fprintf(stream, ", kind: %s", step_kind_names[step->kind]);
    write_whole_key("bytes", step->bytes, 0, stream);
    write_whole_key("nodes", step->nodes, 0, stream);
    write_whole_key("node", step->node, 0, stream);
    write_whole_key("stream", step->stream, 0, stream);
    if (step->idle_ns > 0)
        write_real(", idle-ns: ", step->idle_ns, "", stream);
    if (step->estimated)
        fputs(", estimated: true", stream);
    if (step->signature)
        fprintf(stream, ", signature: \"%016" PRIx64 "\"", step->signature);
    write_touches(profile, step, stream);
    fputs("}\n", stream);
}

void profile_write_indented(const struct profile *profile, const char *indent, FILE *stream)
{
    /* YAML cut at the end of a line is still YAML, so the file says that it has a last line. */
    fprintf(stream, "%sfrugal-profile: %d\n%shas-end: true\n", indent, profile_version(profile),
            indent);
    write_strings(indent, "command", &profile->command, stream);
    write_strings(indent, "environment", &profile->environment, stream);
    write_strings(indent, "resident", &profile->resident, stream);
    write_machine(profile, indent, stream);
    if (profile->ranges)
        fprintf(stream, "%sranges: true\n", indent);
    if (profile->fixed)
        fprintf(stream, "%sfixed: %" PRIu64 "\n", indent, profile->fixed);
    if (profile->kept)
        fprintf(stream, "%skept-resident: %" PRIu64 "\n", indent, profile->kept);
    if (profile->measured_ns > 0) {
        fputs(indent, stream);
        write_real("measured-ns: ", profile->measured_ns, "\n", stream);
    }
    if (profile->cut_short)
        fprintf(stream, "%scut-short: true\n", indent);

    write_list_key(indent, "buffers", profile->buffer_count, stream);
    struct sites sites = count_sites(profile);
    for (size_t buffer = 0; buffer < profile->buffer_count; buffer++)
        write_buffer(&profile->buffers[buffer], indent, &sites, stream);
    tdestroy(sites.tree, free);
    write_list_key(indent, "steps", profile->step_count, stream);
    for (size_t step = 0; step < profile->step_count; step++)
        write_step(profile, step, indent, stream);
    fprintf(stream, "%send: true\n", indent);
}

bool profile_write(const struct profile *profile, FILE *stream)
{
    profile_write_indented(profile, "", stream);
    return true;
}
