/* Doubly linked lists whose links live in the records. All zeros is an empty list. */
#ifndef FRUGAL_SHIM_CORE_LIST_H
#define FRUGAL_SHIM_CORE_LIST_H

#include <stddef.h>

struct list_link {
    struct list_link *previous, *next;
};

struct list {
    struct list_link *first, *last;
};

static inline void *list_record(const struct list_link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* The record of type struct TYPE whose MEMBER is LINK, or NULL if LINK is. */
#define LIST_RECORD(link, type, member)                                                            \
    ((struct type *)list_record(link, offsetof(struct type, member)))

#define LIST_EACH(record, list, type, member)                                                      \
    for (struct type * (record) = LIST_RECORD((list).first, type, member); (record);               \
         (record) = LIST_RECORD((record)->member.next, type, member))

/* At the front if PREVIOUS is NULL. */
static inline void list_insert(struct list *list, struct list_link *previous,
                               struct list_link *link)
{
    struct list_link **slot = previous ? &previous->next : &list->first;
    *link = (struct list_link){previous, *slot};
    *(*slot ? &(*slot)->previous : &list->last) = link;
    *slot = link;
}

static inline void list_append(struct list *list, struct list_link *link)
{
    list_insert(list, list->last, link);
}

/* Does nothing if LINK is in no list. */
static inline void list_remove(struct list *list, struct list_link *link)
{
    if (list->first == link)
        list->first = link->next;
    else if (link->previous)
        link->previous->next = link->next;
    else
        return;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    *link = (struct list_link){0};
}

#endif
