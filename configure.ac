AC_INIT([frugal], [0.1.0])
AC_CONFIG_SRCDIR([src/base/size.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([DW], [libdw])
PKG_CHECK_MODULES([ELF], [libelf])
PKG_CHECK_MODULES([LZ4], [liblz4])
PKG_CHECK_MODULES([ZSTD], [libzstd])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_CHECK_LIB([glpk], [glp_intopt], [AC_SUBST([GLPK_LIBS], [-lglpk])],
             [AC_MSG_ERROR([GLPK is missing (Debian: libglpk-dev)])])
AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([DEMANGLE_LIBS], [-liberty])],
             [AC_MSG_ERROR([libiberty is missing (Debian: libiberty-dev)])])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash is missing (Debian: uthash-dev)])])
AC_CHECK_HEADER([xxhash.h], [], [AC_MSG_ERROR([xxHash is missing (Debian: libxxhash-dev)])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitize],
              [AS_HELP_STRING([--enable-sanitize=LIST],
                              [build with -fsanitize=LIST: address,undefined or thread])],
              [], [enable_sanitize=no])
AS_IF([test "$enable_sanitize" != no],
      [AC_SUBST([SANITIZE], ["-fsanitize=$enable_sanitize -fno-sanitize-recover=all"])])

# A launch passes through a dozen of the shim's files, and costs a fifth less if they are optimised
# together. The embedded kernels' assembler symbols need a single partition.
AC_MSG_CHECKING([whether the shim can be optimised at link time])
plain_cflags=$CFLAGS
CFLAGS="$CFLAGS -Werror -flto -flto-partition=one"
AC_LINK_IFELSE([AC_LANG_PROGRAM], [have_lto=yes], [have_lto=no])
CFLAGS=$plain_cflags
AC_MSG_RESULT([$have_lto])
AS_IF([test "$have_lto$enable_sanitize" = yesno], [AC_SUBST([LTO], ["-flto -flto-partition=one"])])

AC_ARG_VAR([CUDA_HOME], [the CUDA Toolkit's folder])
AC_ARG_WITH([cuda],
            [AS_HELP_STRING([--with-cuda=DIR],
                            [the CUDA Toolkit (default: CUDA_HOME, or where nvcc is)])],
            [], [with_cuda=check])
AS_CASE([$with_cuda],
        [no], [CUDA_HOME=],
        [yes|check], [AS_IF([test -z "$CUDA_HOME" && nvcc=$(command -v nvcc)],
                            [CUDA_HOME=$(dirname "$(dirname "$(readlink -f "$nvcc")")")])],
        [CUDA_HOME=$with_cuda])

have_cuda=no
AC_MSG_CHECKING([for the CUDA Toolkit 13 with CUPTI])
AS_IF([test -n "$CUDA_HOME" && test -x "$CUDA_HOME/bin/nvcc" &&
       grep -qs '^#define CUDA_VERSION 13' "$CUDA_HOME/include/cuda.h"],
      [for cupti in "$CUDA_HOME" "$CUDA_HOME/extras/CUPTI"; do
           AS_IF([test -f "$cupti/include/cupti.h"], [have_cuda=yes; break])
       done])
AC_MSG_RESULT([$have_cuda])
AS_IF([test "$have_cuda" = yes],
      [AC_SUBST([NVCC], ["$CUDA_HOME/bin/nvcc"])
       AC_SUBST([CUDA_CPPFLAGS], ["-isystem $CUDA_HOME/include -isystem $cupti/include"])
       AC_SUBST([CUDA_LIBDIR], ["$CUDA_HOME/lib64"])
       AC_DEFINE_UNQUOTED([CUPTI_LIBDIR], ["$cupti/lib64"], [Where the toolkit keeps CUPTI.])],
      [test "$with_cuda" != check && test "$with_cuda" != no],
      [AC_MSG_ERROR([no CUDA Toolkit 13 with nvcc and CUPTI in '$CUDA_HOME'])],
      [AC_MSG_NOTICE([no CUDA: building frugal-plan, frugal-diff and frugal-show alone])])
AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])

AC_ARG_VAR([SANITIZER_API], [the Compute Sanitizer API's folder, if it is not in the toolkit])
have_sanitizer_api=no
AC_MSG_CHECKING([for the Compute Sanitizer API])
AS_IF([test "$have_cuda" = yes],
      [for api in "$SANITIZER_API" "$CUDA_HOME/compute-sanitizer" "$CUDA_HOME"; do
           AS_IF([test -n "$api" && test -f "$api/include/sanitizer.h"],
                 [have_sanitizer_api=yes; break])
       done])
AC_MSG_RESULT([$have_sanitizer_api])
AS_IF([test "$have_sanitizer_api" = yes],
      [AS_IF([test -f "$api/libsanitizer-public.so"], [api_libdir=$api], [api_libdir=$api/lib])
       CUDA_CPPFLAGS="$CUDA_CPPFLAGS -isystem $api/include"
       AC_DEFINE([HAVE_SANITIZER_API], [1], [Whether frugal-profile can have --ranges.])
       AC_DEFINE_UNQUOTED([SANITIZER_LIBDIR], ["$api_libdir"], [Where libsanitizer-public.so is.])],
      [test "$have_cuda" = yes],
      [AC_MSG_NOTICE([no Compute Sanitizer API: frugal-profile will lack --ranges])])
AM_CONDITIONAL([HAVE_SANITIZER_API], [test "$have_sanitizer_api" = yes])

AM_CONDITIONAL([HAVE_CUDA_LIBRARIES],
               [test "$have_cuda" = yes && test -f "$CUDA_HOME/include/cublas_v2.h" &&
                test -f "$CUDA_HOME/include/cusolverDn.h"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
