/* Names for code addresses, from the symbol tables of the loaded files. */
#ifndef FRUGAL_SHIM_ALLOC_SYMBOL_H
#define FRUGAL_SHIM_ALLOC_SYMBOL_H

#include <stdbool.h>
#include <stdint.h>

struct symbol {
    char module[128];   /* the file's base name */
    char function[128]; /* empty in stripped code */
    uintptr_t offset;   /* into the function, or else the module */
};

/* Reads the file, so it is slow. False if ADDRESS is in none, as in generated code. */
bool symbol_find(const void *address, struct symbol *symbol);

#endif
