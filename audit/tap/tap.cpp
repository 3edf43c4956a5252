// oneDNN prints its log on standard output, which is the user's: their program may send it to a file, or read
// a child's. This library is preloaded into an audited command, and sends those lines to a FIFO instead.
// It needs nothing but libc, so that it brings no second C++ library into a program.
#undef _FORTIFY_SOURCE  // it would define `printf`, as inlining would `vprintf`
#define __NO_INLINE__ 1
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

extern "C" int __vprintf_chk(int level, const char* format, va_list arguments);

namespace {

// oneDNN prints its header once, and a fork inherits that it has.
const pid_t first_process = getpid();

// A program may change its environment.
const char* copy_of(const char* variable) {
  const char* value = getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? nullptr : strdup(value);
}
const char* const fifo = copy_of("LAYOUTFUZZ_LOG");
const bool user_wants_it_too = copy_of("LAYOUTFUZZ_LOG_SHOWN") != nullptr;

// oneDNN prints some lines of its header in two parts.
thread_local bool is_inside_a_line = false;

// Of a text or of its format, in which a time stamp may follow the first word.
bool is_logged(const char* text) {
  if (fifo == nullptr || text == nullptr) return false;
  for (const char* start : {"onednn_verbose", "onednn_graph_verbose", "dnnl_verbose"}) {
    const size_t length = strlen(start);
    if (strncmp(text, start, length) == 0 && (text[length] == ',' || text[length] == '%')) return true;
  }
  return is_inside_a_line;
}

// A descriptor that stayed open could be closed by the program, and its number then used again.
void send(const char* text) {
  const int saved = errno, log = open(fifo, O_RDWR | O_CLOEXEC);
  if (log >= 0) {
    char origin[32], end = '\n';
    const int length = snprintf(origin, sizeof origin, "%d %d ", first_process, gettid());
    const iovec parts[]{
        {origin, static_cast<size_t>(length)}, {const_cast<char*>(text), strcspn(text, "\n")}, {&end, 1}};
    TEMP_FAILURE_RETRY(writev(log, parts, 3));
    close(log);
  }
  is_inside_a_line = strchr(text, '\n') == nullptr;
  errno = saved;
}

// Whether the text has gone to the log, and is not to be printed.
bool diverts(const char* format, va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  bool is_sent = false;
  if (strcmp(format, "%s") == 0) {
    const char* text = va_arg(copy, const char*);
    is_sent = is_logged(text);
    if (is_sent) send(text);
  } else if (char* text = nullptr; is_logged(format) && vasprintf(&text, format, copy) >= 0) {
    is_sent = true;
    send(text);
    free(text);
  }
  va_end(copy);
  return is_sent && !user_wants_it_too;
}

}  // namespace

// A sanitizer's `printf` comes before ours, and calls this.
extern "C" int vprintf(const char* format, va_list arguments) {
  return diverts(format, arguments) ? 0 : vfprintf(stdout, format, arguments);
}

extern "C" int printf(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int printed = diverts(format, arguments) ? 0 : vfprintf(stdout, format, arguments);
  va_end(arguments);
  return printed;
}

extern "C" int __printf_chk(int level, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int printed = diverts(format, arguments) ? 0 : __vprintf_chk(level, format, arguments);
  va_end(arguments);
  return printed;
}

// A compiler makes this of a `printf` without arguments.
extern "C" int puts(const char* text) {
  if (is_logged(text)) {
    send(text);
    is_inside_a_line = false;
    if (!user_wants_it_too) return 0;
  }
  return reinterpret_cast<int (*)(const char*)>(dlsym(RTLD_NEXT, "puts"))(text);
}
