#include "shim/alloc/symbol.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct image {
    const char *bytes;
    size_t size;
};

static bool within(struct image image, uint64_t offset, uint64_t size)
{
    return offset <= image.size && size <= image.size - offset;
}

static bool search_table(struct image image, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                         struct symbol *symbol)
{
    if (!within(image, table->sh_offset, table->sh_size) ||
        !within(image, strings->sh_offset, strings->sh_size))
        return false;
    const Elf64_Sym *entries = (const void *)(image.bytes + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *entries; i++) {
        /* A return address may be the first byte past its function. */
        if (ELF64_ST_TYPE(entries[i].st_info) != STT_FUNC ||
            symbol->offset - 1 - entries[i].st_value >= entries[i].st_size ||
            entries[i].st_name >= strings->sh_size)
            continue;
        const char *name = image.bytes + strings->sh_offset + entries[i].st_name;
        snprintf(symbol->function, sizeof symbol->function, "%.*s",
                 (int)strnlen(name, strings->sh_size - entries[i].st_name), name);
        symbol->offset -= entries[i].st_value;
        return true;
    }
    return false;
}

static void search_image(struct image image, struct symbol *symbol)
{
    const Elf64_Ehdr *header = (const void *)image.bytes;
    if (!within(image, 0, sizeof *header) ||
        !within(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return;
    const Elf64_Shdr *sections = (const void *)(image.bytes + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++)
        if ((table->sh_type == SHT_SYMTAB || table->sh_type == SHT_DYNSYM) &&
            table->sh_link < header->e_shnum &&
            search_table(image, table, &sections[table->sh_link], symbol))
            return;
}

/* dladdr alone knows only exported functions, which a program's own are not. */
bool symbol_find(const void *address, struct symbol *symbol)
{
    Dl_info info;
    struct link_map *map;
    char path[PATH_MAX];
    if (!dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) ||
        !realpath(*map->l_name ? map->l_name : "/proc/self/exe", path))
        return false;
    *symbol = (struct symbol){.offset = (uintptr_t)address - map->l_addr};
    snprintf(symbol->module, sizeof symbol->module, "%.127s", basename(path));

    struct stat file;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return true;
    size_t size = fstat(descriptor, &file) == 0 ? (size_t)file.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes != MAP_FAILED) {
        search_image((struct image){bytes, size}, symbol);
        munmap(bytes, size);
    }
    return true;
}
