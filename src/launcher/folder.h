/* The session's temporary folder. A function that returns false has reported why. */
#ifndef FRUGAL_LAUNCHER_FOLDER_H
#define FRUGAL_LAUNCHER_FOLDER_H

#include "base/output.h"
#include "session/session.h"

bool folder_create(char folder[PATH_MAX]);
void folder_remove(const char *folder);

/* Opens the file NAME for writing, and sets PATH, which must outlive OUTPUT. */
bool folder_open(const char *folder, const char *name, char path[PATH_MAX], struct output *output);

bool folder_write_settings(const char *folder, struct settings *settings);

/* STEM is the path of the process's files without their suffix. PROCESS is NULL if its file cannot
 * be read. */
typedef void process_visitor(void *context, struct process *process, const char *stem);

/* Visits each process that has joined the session, in the order of their ids. */
void folder_visit_processes(const char *folder, process_visitor *visit, void *context);

/* Removes a process's files, so that it is not visited again. */
void folder_forget_process(const char *stem);

#endif
