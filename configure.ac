AC_INIT([flyrec], [1.0.0])
AC_CONFIG_SRCDIR([daemon/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([build-config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects no-dist-gzip dist-xz -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_SUBST([ARFLAGS], [cr])
LT_INIT([disable-static])
AC_PROG_SED

PKG_PROG_PKG_CONFIG
PKG_CHECK_MODULES([TRACE], [libtracefs >= 1.6.4 libtraceevent >= 1.7.1])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([DAEMON], [libevent_core >= 2.1])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h is missing])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

dnl The libraries' own headers are not held to this project's warnings.
TRACE_CFLAGS=`echo " $TRACE_CFLAGS" | $SED 's/ -I/ -isystem /g'`

dnl FLYREC_OPTIONAL(NAME, VARIABLE, MODULE, PURPOSE) uses a library if it is there and wanted.
AC_DEFUN([FLYREC_OPTIONAL], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $4])], [], [with_$1=check])
	AS_IF([test "$with_$1" != no],
		[PKG_CHECK_MODULES([$2], [$3],
			[with_$1=yes
			 AC_DEFINE([HAVE_$2], [1], [Define for $4.])],
			[AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([$3 is missing])],
				[AC_MSG_WARN([$3 is missing, so this build is without $4])])])])
	AM_CONDITIONAL([HAVE_$2], [test "$with_$1" = yes])
])
FLYREC_OPTIONAL([systemd], [SYSTEMD], [libsystemd], [systemd's readiness and watchdog and units])
FLYREC_OPTIONAL([zstd], [ZSTD], [libzstd >= 1.4], [zstd compression])
FLYREC_OPTIONAL([zlib], [ZLIB], [zlib], [reading files that zlib has compressed])
FLYREC_OPTIONAL([libelf], [LIBELF], [libelf], [uprobes by symbol and names in user stacks])
AS_IF([test "$with_libelf" != yes && test "$with_libdw" != yes], [with_libdw=no])
FLYREC_OPTIONAL([libdw], [LIBDW], [libdw >= 0.171], [source lines in user stacks])

dnl libiberty has no pkg-config file.
AS_IF([test "$with_libelf" = yes], [
	AC_CHECK_HEADER([libiberty/demangle.h],
		[AC_CHECK_LIB([iberty], [rust_demangle_callback], [have_libiberty=yes])])
	AS_IF([test "$have_libiberty" = yes],
		[LIBELF_LIBS="$LIBELF_LIBS -liberty"
		 AC_DEFINE([HAVE_LIBIBERTY], [1], [Define for uprobes by C++ and Rust names.])],
		[AC_MSG_WARN([libiberty is missing, so this build is without uprobes by C++ and Rust names])])
])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [where units go @<:@PREFIX/lib/systemd/system@:>@])],
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

AC_PATH_PROG([SCDOC], [scdoc])
AM_CONDITIONAL([HAVE_SCDOC], [test -n "$SCDOC"])

WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes"
WARNINGS="$WARNINGS -Wwrite-strings -Wundef -Wvla -Wpointer-arith"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile lib/flyrec.pc])
AC_OUTPUT
