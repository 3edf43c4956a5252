#include "reports/repro/prelude.hpp"

namespace layoutfuzz::repro {
namespace {

constexpr std::string_view includes = R"(#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include <unistd.h>
#include <oneapi/dnnl/dnnl.hpp>
)";

constexpr std::string_view basics = R"(
using namespace dnnl;
using dt = memory::data_type;
using tag = memory::format_tag;
using values = std::vector<double>;  // in logical row-major order, repeated if too few

engine eng(engine::kind::cpu, 0);

// oneDNN and OpenMP read their environment only once, so set it and start again.
void pin(char **argv, const char *name, const char *value) {
  if (getenv(name) && !strcmp(getenv(name), value)) return;
  setenv(name, value, 1);
  execv("/proc/self/exe", argv);
}
)";

constexpr std::string_view tag_named = R"(
// Not every release has every tag.
tag tag_named(const char *name) {
  for (int t = dnnl_format_tag_any; t < dnnl_format_tag_last; ++t)
    if (!strcmp(dnnl_fmt_tag2str(dnnl_format_tag_t(t)), name)) return tag(t);
  throw error(dnnl_unimplemented, "no such format tag");
}
)";

constexpr std::string_view runs = R"(
values runs(const std::vector<std::pair<int, double>> &counts_and_values) {
  values all;
  for (const auto &[count, value] : counts_and_values) all.insert(all.end(), count, value);
  return all;
}
)";

constexpr std::string_view bf16 = R"(
struct bf16 {
  uint16_t bits;
  bf16(float x) { memcpy(&bits, (char *)&x + 2, 2); }
  operator float() const { uint32_t wide = uint32_t(bits) << 16; float x; memcpy(&x, &wide, 4); return x; }
};
)";

constexpr std::string_view f16 = R"(
struct f16 {
  uint16_t bits;
  f16(float x) {
    uint32_t wide;
    x *= 0x1p-112f;
    memcpy(&wide, &x, 4);
    bits = (wide >> 16 & 0x8000) | (wide >> 13 & 0x7fff);
  }
  operator float() const {
    const int e = bits >> 10 & 31, m = bits & 1023;
    const float x = e == 31 ? (m ? NAN : INFINITY) : e ? ldexpf(1024 + m, e - 25) : ldexpf(m, -24);
    return bits >> 15 ? -x : x;
  }
};
)";

constexpr std::string_view plain_buffers = R"(
// Fresh memory is poisoned: NaN in every float type.
char *allocate(const char *, size_t size) {
  char *data = new char[size];
  for (size_t i = 0; i < size; ++i) data[i] = i % 2 ? '\x7f' : '\xf1';
  return data;
}
)";

constexpr std::string_view guarded_buffers = R"(
struct buffer { const char *name; char *data; long size; char *canary; };
std::vector<buffer> buffers;
const long guard_size = 16 * 4096, canary_size = 512;

// Fresh memory is poisoned: NaN in every float type. One end of it touches a guard page, and a canary
// lies at the other.
char *allocate(const char *name, long size) {
  const long room = (size + canary_size + 4095) / 4096 * 4096;
  char *first = (char *)mmap(0, room + 2 * guard_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(first += guard_size, room, PROT_READ | PROT_WRITE);
)";
constexpr std::string_view guard_at_end = "  char *data = first + room - size, *canary = data - canary_size;";
constexpr std::string_view guard_at_start = "  char *data = first, *canary = data + size;";
constexpr std::string_view guard_checks = R"(
  for (long i = 0; i < size; ++i) data[i] = i % 2 ? '\x7f' : '\xf1';
  memset(canary, 0xa7, canary_size);
  buffers.push_back({name, data, size, canary});
  return data;
}

void report_fault(int, siginfo_t *info, void *) {
  puts("FAILED: segmentation fault");
  for (const buffer &b : buffers)
    if (long at = (char *)info->si_addr - b.data; at >= -guard_size && at < b.size + guard_size)
      printf("  at byte %ld of %s, which has %ld bytes\n", at, b.name, b.size);
}

void catch_faults() {
  struct sigaction action = {};
  action.sa_sigaction = report_fault;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
}

int check_canaries() {
  int wrong = 0;
  for (const buffer &b : buffers)
    for (char *p = b.canary; p < b.canary + canary_size; ++p)
      if (*p != '\xa7' && ++wrong <= 4)
        printf("byte %td of %s, which has %ld bytes, was written\n", p - b.data, b.name, b.size);
  return wrong;
}
)";

constexpr std::string_view tensor = R"(
// A buffer, and what it should hold. It is read and written without oneDNN's help.
template <class T>
struct tensor {
  const char *name;
  memory::desc md;
  memory::dims dims, elements, padding;  // the last two are offsets into data
  T *data;
  values low, high;  // NaN where any value will do

  tensor(const char *name, const memory::desc &md, const values &contents = {}) : name(name), md(md) {
#if DNNL_VERSION_MAJOR < 3
    dims = md.dims();
    const auto &b = md.data.format_desc.blocking;
    const memory::dim *padded = md.data.padded_dims, *strides = b.strides, *axes = b.inner_idxs;
    const memory::dims blocks(b.inner_blks, b.inner_blks + b.inner_nblks);
    const memory::dim offset0 = md.data.offset0;
#else
    dims = md.get_dims();
    const auto padded = md.get_padded_dims(), strides = md.get_strides(), axes = md.get_inner_idxs();
    const auto blocks = md.get_inner_blks();
    const memory::dim offset0 = md.get_submemory_offset();
#endif
    memory::dim count = 1, size = 0;
    for (size_t d = 0; d < dims.size(); ++d) count *= padded[d];
    for (memory::dim i = 0; i < count; ++i) {
      memory::dim at[DNNL_MAX_NDIMS], offset = offset0, rest = i, step = 1;
      bool inside = true;
      for (size_t d = dims.size(); d--; rest /= padded[d]) inside &= (at[d] = rest % padded[d]) < dims[d];
      for (size_t k = blocks.size(); k--; step *= blocks[k]) {
        offset += at[axes[k]] % blocks[k] * step;
        at[axes[k]] /= blocks[k];
      }
      for (size_t d = 0; d < dims.size(); ++d) offset += at[d] * strides[d];
      (inside ? elements : padding).push_back(offset);
      if (offset >= size) size = offset + 1;
    }
    data = (T *)allocate(name, size * sizeof(T));
    if (!padding.empty()) memset((void *)data, 0, size * sizeof(T));
    low.assign(elements.size(), NAN);
    for (size_t i = 0; i < elements.size() && !contents.empty(); ++i)
      data[elements[i]] = T(low[i] = contents[i % contents.size()]);
    high = low;
  }
)";

constexpr std::string_view expect_whole = R"(
  void expect(const values &least, const values &most = {}) {
    for (size_t i = 0; i < elements.size(); ++i) {
      low[i] = least[i % least.size()];
      high[i] = most.empty() ? low[i] : most[i % most.size()];
    }
  }
)";

constexpr std::string_view expect_view = R"(
  // For a view of the logical elements. All others must stay as they are.
  void expect_view(const memory::dims &shape, const memory::dims &strides, memory::dim first,
      const values &least, const values &most = {}) {
    for (memory::dim i = 0;; ++i) {
      memory::dim at = first, rest = i;
      for (size_t d = shape.size(); d--; rest /= shape[d]) at += rest % shape[d] * strides[d];
      if (rest) return;
      low[at] = least[i % least.size()];
      high[at] = most.empty() ? low[at] : most[i % most.size()];
    }
  }
)";

constexpr std::string_view checks = R"(
  int check(bool show_all = false) const {
    int wrong = 0;
    for (size_t i = 0; i < elements.size(); ++i) {
      const double actual = data[elements[i]];
      const bool bad = !std::isnan(low[i]) && !(low[i] <= actual && actual <= high[i]);
      if (bad ? ++wrong > 16 : !show_all) continue;
      std::string index;
      for (size_t d = dims.size(), rest = i; d--; rest /= dims[d])
        index = (d ? "," : "") + std::to_string(rest % dims[d]) + index;
      printf("%s[%s]: expected %.9g", name, index.c_str(), low[i]);
      if (high[i] > low[i]) printf(" to %.9g", high[i]);
      printf(", actual %.9g%s\n", actual, bad ? "  <- wrong" : "");
    }
    for (const memory::dim at : padding)
      if (data[at] != 0 && ++wrong <= 16)
        printf("%s, padding at offset %ld: expected 0, actual %g  <- wrong\n", name, long(at), 1. * data[at]);
    if (wrong) printf("%s: %d wrong in all\n", name, wrong);
    return wrong;
  }
};

primitive_attr user_scratchpad() {
  primitive_attr attr;
  attr.set_scratchpad_mode(scratchpad_mode::user);
  return attr;
}

void run(const primitive_desc_base &pd, std::unordered_map<int, memory> args) {
  printf("running %s\n", pd.impl_info_str());
  if (const memory::desc md = pd.scratchpad_desc(); md.get_size())
    args[DNNL_ARG_SCRATCHPAD] = memory(md, eng, allocate("the scratchpad", md.get_size()));
  try {
    stream strm(eng);
    primitive(pd.get()).execute(strm, args);
    strm.wait();
  } catch (const error &e) {
    printf("FAILED: %s (status %d)\n", e.what(), e.status);
    exit(1);
  }
}
)";

constexpr std::string_view fresh = R"(
memory fresh(const char *name, const memory::desc &md) {
  return memory(md, eng, allocate(name, md.get_size()));
}
)";

constexpr std::string_view reordered = R"(
memory reordered(const memory &from, const memory::desc &md) {
  const memory to(md, eng, memset(allocate("the packed weights", md.get_size()), 0, md.get_size()));
  run(reorder::primitive_desc(from, to, user_scratchpad()), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  return to;
}
)";

constexpr std::string_view trap = R"(
// A processor that has this instruction would run it silently. So it is taken out of each kernel, when oneDNN
// makes that executable. A processor that lacks it needs none of this.
extern "C" int mprotect(void *code, size_t size, int mode) noexcept {
  signal(SIGILL, [](int) { puts("FAILED: illegal instruction"); _exit(1); });
  for (void *at; mode & PROT_EXEC && (at = memmem(code, size, lacked, sizeof lacked - 1));)
    memcpy(at, "\x0f\x0b", 2);  // ud2
  return syscall(SYS_mprotect, code, size, mode);
}
)";

}  // namespace

std::string instruction_trap(std::string_view message) {
  constexpr std::string_view label = "bytes are";
  std::string bytes;
  for (const char c : message.substr(message.rfind(label) + label.size()))
    bytes += c == ' ' ? "\\x" : std::string(1, c);
  return "const char lacked[] = \"" + bytes + "\";" + std::string(trap);
}

std::string prelude_for(std::string_view main, std::optional<Guard> guard) {
  std::string text(includes);
  const auto add_for = [&](std::string_view use, std::string_view helper) {
    if (main.find(use) != std::string_view::npos) text += helper;
  };
  add_for("tag_named(\"", "#include <oneapi/dnnl/dnnl_debug.h>\n");
  if (guard) text += "#include <signal.h>\n#include <sys/mman.h>\n";
  add_for("SYS_mprotect", "#include <signal.h>\n#include <sys/mman.h>\n#include <sys/syscall.h>\n");
  text += basics;
  add_for("tag_named(\"", tag_named);
  add_for("runs({", runs);
  add_for("tensor<bf16>", bf16);
  add_for("tensor<f16>", f16);
  if (guard) {
    text.append(guarded_buffers).append(guard == Guard::end ? guard_at_end : guard_at_start);
    text += guard_checks;
  } else {
    text += plain_buffers;
  }
  text += tensor;
  add_for(".expect(", expect_whole);
  add_for(".expect_view(", expect_view);
  text += checks;
  add_for("fresh(\"", fresh);
  add_for(" reordered(", reordered);
  return text;
}

}  // namespace layoutfuzz::repro
