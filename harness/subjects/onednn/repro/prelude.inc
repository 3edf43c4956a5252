// The code that a C++ reproducer has before its `main`. prelude.cpp takes the sections that it needs.
//
// A section starts at a line `//:` and is taken if `main` has each word of that line. `a|b` asks for either,
// and `!a` for its absence. The words with an @ are for the form: @full, @short, @trap, @guard-end,
// @guard-start, @canary and @sparse.
//: @full
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include <unistd.h>
#include <oneapi/dnnl/dnnl.hpp>
//: @short
#include <cmath>
#include <cstring>
#include <unistd.h>
#include <oneapi/dnnl/dnnl.hpp>
//: tag_named("
#include <oneapi/dnnl/dnnl_debug.h>
//: @guard|@sparse|SYS_mprotect
#include <signal.h>
#include <sys/mman.h>
//: SYS_mprotect
#include <sys/syscall.h>
//: g::graph
#if DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= 307
#include <oneapi/dnnl/dnnl_graph.hpp>
#endif
//: pool.threads
#include <functional>
#include <numeric>
#include <random>
#include <oneapi/dnnl/dnnl_threadpool.hpp>
//: @full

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
  printf("cannot start again, as under an emulator, so set %s=%s yourself\n", name, value);
}
//: pool.threads

// It runs the tasks of each loop in a shuffled order, on the calling thread. Build with a oneDNN for the
// threadpool runtime.
struct shuffled_pool : threadpool_interop::threadpool_iface {
  using task = std::function<void(int, int)>;
  int threads = 1;
  bool is_late = false, is_running = false;
  std::mt19937_64 random;
  std::vector<std::pair<int, task>> loops;

  int get_num_threads() const override { return threads; }
  bool get_in_parallel() const override { return is_running; }
  uint64_t get_flags() const override { return is_late ? ASYNCHRONOUS : 0; }
  void parallel_for(int n, const task &f) override {
    if (is_running) return shuffled(n, f);
    loops.emplace_back(n, f);
    if (!is_late) wait();
  }
  void wait() override {
    if (is_running) return;
    is_running = true;
    for (const auto &[n, f] : loops) shuffled(n, f);
    loops.clear();
    is_running = false;
  }
  void shuffled(int n, const task &f) {
    std::vector<int> left(n);
    for (std::iota(left.begin(), left.end(), 0); !left.empty(); left.pop_back()) {
      std::swap(left[random() % left.size()], left.back());
      f(left.back(), n);
    }
  }
} pool;
//: @short
using namespace dnnl;
using dt = memory::data_type; using tag = memory::format_tag; using values = std::vector<double>;
engine eng(engine::kind::cpu, 0);
//: tag_named("

tag tag_named(const char *name) {  // not every release has every tag
  for (int t = dnnl_format_tag_any; t < dnnl_format_tag_last; ++t)
    if (!strcmp(dnnl_fmt_tag2str(dnnl_format_tag_t(t)), name)) return tag(t);
  throw error(dnnl_unimplemented, "no such format tag");
}
//: runs({

values runs(const std::vector<std::pair<int, double>> &counts_and_values) {
  values all;
  for (const auto &[count, value] : counts_and_values) all.insert(all.end(), count, value);
  return all;
}
//: tensor<bf16>

struct bf16 {
  uint16_t bits;
  bf16(float x) { memcpy(&bits, (char *)&x + 2, 2); }
  operator float() const { uint32_t wide = uint32_t(bits) << 16; float x; memcpy(&x, &wide, 4); return x; }
};
//: tensor<f16>

struct f16 {
  uint16_t bits;
  f16(float x) { uint32_t w; x *= 0x1p-112f; memcpy(&w, &x, 4); bits = (w >> 16 & 0x8000) | (w >> 13 & 0x7fff); }
  operator float() const {
    const int e = bits >> 10 & 31, m = bits & 1023;
    const float x = e == 31 ? (m ? NAN : INFINITY) : e ? ldexpf(1024 + m, e - 25) : ldexpf(m, -24);
    return bits >> 15 ? -x : x;
  }
};
//: @short @guard
void *allocate(size_t size) {  // beside pages that cannot be touched
  const size_t edge = 65536, room = (size / edge + 1) * edge;
  char *first = (char *)mmap(0, room + 2 * edge, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + edge;
  mprotect(first, room, PROT_READ | PROT_WRITE);
//: @short @guard-end
  return first + room - size;
}
//: @short @guard-start
  return first;
}
//: @short @canary
std::vector<const char *> ends;
void *allocate(size_t size) {  // at the start of a page, with a canary after it
  char *first = (char *)aligned_alloc(4096, (size / 4096 + 2) * 4096);
  return ends.push_back((char *)memset(first + size, 0xa7, 512)), first;
}
int overruns() {
  int bytes = 0;
  for (const char *end : ends) for (int i = 0; i < 512; ++i) bytes += end[i] != '\xa7';
  return printf("%d bytes were written past the end of a buffer\n", bytes), bytes;
}
//: @short !@guard !@canary
void *allocate(size_t size) { return malloc(size); }
//: @short
template <class T> struct tensor {  // in the order of memory; the values repeat if they are too few
  memory::desc md; T *data = (T *)allocate(md.get_size());
  tensor(const memory::desc &md, const values &v) : md(md) {
    for (size_t i = 0; i < md.get_size() / sizeof(T); ++i) data[i] = T(v[i % v.size()]);
  }
};
//: @short user_scratchpad()|zero(m[
primitive_attr user_scratchpad() { primitive_attr a; a.set_scratchpad_mode(scratchpad_mode::user); return a; }
//: @short primitive_attr|reordered(
void run(const primitive_desc_base &pd, std::unordered_map<int, memory> args) try {
  const tensor<uint8_t> dirty(pd.scratchpad_desc(), {0xf1, 0x7f});
  if (dirty.md.get_size()) args[DNNL_ARG_SCRATCHPAD] = memory(dirty.md, eng, dirty.data);
  stream strm(eng); primitive(pd.get()).execute(strm, args); strm.wait();
} catch (const error &e) { printf("FAILED: %s\n", e.what()), exit(1); }
//: @short fresh("|g::graph
memory fresh(const char *, const memory::desc &md) { return {md, eng, tensor<uint8_t>(md, {0xf1, 0x7f}).data}; }
//: @short check("
template <class At> int check(const char *name, size_t first, size_t end, At at, values low, values high = {}) {
  int wrong = 0;  // the bounds repeat too, and NaN allows any value
  for (size_t i = first; i < end; ++i) {
    const double x = at(i), a = low[(i - first) % low.size()], b = high.empty() ? a : high[(i - first) % high.size()];
    if (!std::isnan(a) && !(a <= x && x <= b) && ++wrong)
      printf("%s at offset %zu: expected %.9g, actual %.9g\n", name, i, a, x);
  }
  return wrong;
}
//: @short reordered(
memory reordered(const memory &from, const memory::desc &md) {
//: @short reordered( _of(((
  if (from.get_desc() == md) return from;  // some types have no reorder
//: @short reordered(
  const memory to(md, eng, tensor<uint8_t>(md, {0}).data);
  return run(reorder::primitive_desc(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}), to;
}
//: @full

template <class T> constexpr long bits = 8 * sizeof(T);
template <class T> double get(const T *data, long at) { return data[at]; }
template <class T> void put(T *data, long at, double x) { data[at] = T(x); }
//: @full tensor<s4>|tensor<u4>|tensor<f4_|tensor<f8_|tensor<e8m0>

// A type of four or eight bits, known by what each code means.
template <int width, double meaning(int)> struct palette { uint8_t byte; };
template <int w, double m(int)> constexpr long bits<palette<w, m>> = w;
template <int w, double m(int)> double get(const palette<w, m> *data, long at) {
  return m(data[at * w / 8].byte >> at * w % 8 & ((1 << w) - 1));
}
template <int w, double m(int)> void put(palette<w, m> *data, long at, double x) {
  int code = 0;
  while (code < (1 << w) - 1 && m(code) != x) ++code;
  uint8_t &byte = data[at * w / 8].byte;
  byte = (byte & ~(((1 << w) - 1) << at * w % 8)) | code << at * w % 8;
}
//: tensor<s4>|s4_of(
double s4_of(int c) { return c < 8 ? c : c - 16; }
//: tensor<u4>|u4_of(
double u4_of(int c) { return c; }
//: tensor<f4_e2m1>|f4_e2m1_of(
double f4_e2m1_of(int c) { return (c & 8 ? -1 : 1) * (c & 6 ? ldexp(2 + c % 2, (c >> 1 & 3) - 2) : c % 2 * 0.5); }
//: tensor<f8_e4m3>|f8_e4m3_of(
double f8_e4m3_of(int c) {
  return c % 128 == 127 ? NAN : (c & 128 ? -1 : 1) * (c & 120 ? ldexp(8 + c % 8, (c >> 3 & 15) - 10) : c % 8 / 512.);
}
//: tensor<f8_e5m2>|f8_e5m2_of(
double f8_e5m2_of(int c) {
  return (c & 128 ? -1 : 1) * (c % 128 > 124 ? NAN : c % 128 == 124 ? INFINITY
      : c & 124 ? ldexp(4 + c % 4, (c >> 2 & 31) - 17) : ldexp(c % 4, -16));
}
//: tensor<e8m0>|e8m0_of(
double e8m0_of(int c) { return c == 255 ? NAN : ldexp(1, c - 127); }
//: tensor<s4>
using s4 = palette<4, s4_of>;
//: tensor<u4>
using u4 = palette<4, u4_of>;
//: tensor<f4_e2m1>
using f4_e2m1 = palette<4, f4_e2m1_of>;
//: tensor<f8_e4m3>
using f8_e4m3 = palette<8, f8_e4m3_of>;
//: tensor<f8_e5m2>
using f8_e5m2 = palette<8, f8_e5m2_of>;
//: tensor<e8m0>
using e8m0 = palette<8, e8m0_of>;
//: @full @guard

struct buffer { const char *name; char *data; long size; char *canary; };
std::vector<buffer> buffers;
const long guard_size = 65536, canary_size = 512, page = sysconf(_SC_PAGESIZE);

// Fresh memory is poisoned: NaN in every float type. One end of it touches a guard page, and a canary
// lies at the other.
char *allocate(const char *name, long size) {
  const long room = (size + canary_size + page - 1) / page * page;
  char *first = (char *)mmap(0, room + 2 * guard_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(first += guard_size, room, PROT_READ | PROT_WRITE);
//: @full @guard-end
  char *data = first + room - size, *canary = data - canary_size;
//: @full @guard-start
  char *data = first, *canary = data + size;
//: @full @guard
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
//: @sparse

char *allocate(const char *, size_t size) {
  return (char *)mmap(0, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

// Only the pages of these elements take memory, and can be written. A guard of 8 GiB lies before them.
char *allocate_sparsely(long size, const memory::dims &elements, long bits) {
  const long guard = 1L << 33, page = sysconf(_SC_PAGESIZE);
  char *data = (char *)mmap(0, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) + guard;
  mprotect(data, size, PROT_READ);
  for (const long at : elements) mprotect(data + at * bits / 8 / page * page, page, PROT_READ | PROT_WRITE);
  return data;
}
//: @full !@guard !@sparse

// Fresh memory is poisoned: NaN in every float type.
char *allocate(const char *, size_t size) {
  char *data = new char[size];
  for (size_t i = 0; i < size; ++i) data[i] = i % 2 ? '\x7f' : '\xf1';
  return data;
}
//: @full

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
    size = std::max<long>((size * bits<T> + 7) / 8, md.get_size());
//: @full !@sparse
    data = (T *)allocate(name, size);
//: @sparse
    data = (T *)(size >> 24 && padding.empty() ? allocate_sparsely(size, elements, bits<T>) : allocate(name, size));
//: @full
    if (!padding.empty()) memset((void *)data, 0, size);
    low.assign(elements.size(), NAN);
    for (size_t i = 0; i < elements.size() && !contents.empty(); ++i)
      put(data, elements[i], low[i] = contents[i % contents.size()]);
    high = low;
  }
//: .expect(

  void expect(const values &least, const values &most = {}) {
    for (size_t i = 0; i < elements.size(); ++i) {
      low[i] = least[i % least.size()];
      high[i] = most.empty() ? low[i] : most[i % most.size()];
    }
  }
//: .expect_view(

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
//: @full

  int check(bool show_all = false) const {
    int wrong = 0;
    for (size_t i = 0; i < elements.size(); ++i) {
      const double actual = get(data, elements[i]);
      const bool bad = !std::isnan(low[i]) && !(low[i] <= actual && actual <= high[i]);
      if (bad ? ++wrong > 16 : !show_all) continue;
      std::string index;
      for (size_t d = dims.size(), rest = i; d--; rest /= dims[d])
        index = (d ? "," : "") + std::to_string(rest % dims[d]) + index;
      printf("%s[%s]: expected %.9g", name, index.c_str(), low[i]);
      if (high[i] > low[i]) printf(" to %.9g", high[i]);
      printf(", actual %.9g%s\n", actual, bad ? "  <- wrong" : "");
    }
    const uint32_t no_bits = 0;
    for (const memory::dim at : padding)
      if (get(data, at) != get((const T *)&no_bits, 0) && ++wrong <= 16)
        printf("%s, padding at offset %ld: expected 0, actual %g  <- wrong\n", name, long(at), get(data, at));
    if (wrong) printf("%s: %d wrong in all\n", name, wrong);
    return wrong;
  }
};
//: @full fresh("|g::graph

memory fresh(const char *name, const memory::desc &md) {
  return memory(md, eng, allocate(name, md.get_size()));
}
//: g::graph

#if DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= 307
namespace g = dnnl::graph;
using lt = g::logical_tensor; using ldt = lt::data_type; using ints = lt::dims; using kind = g::op::kind;

// Compiles and runs each partition. Tensors that `data` lacks lie between partitions, and are made here.
void run(g::graph &graph, std::vector<lt> t, std::unordered_map<size_t, void *> data) {
  graph.finalize();
  stream strm(eng);
  for (const g::partition &partition : graph.get_partitions()) {
    std::vector<lt> ports[2] = {partition.get_input_ports(), partition.get_output_ports()};
    if (ports[1].empty()) continue;  // an End
    for (auto &side : ports) for (lt &port : side) port = t[port.get_id()];
    const g::compiled_partition compiled = partition.compile(ports[0], ports[1], eng);
    std::vector<g::tensor> tensors[2];
    for (int side : {0, 1}) for (lt &port : ports[side]) {
      if (!data.count(port.get_id())) port = t[port.get_id()] = compiled.query_logical_tensor(port.get_id());
      void *&bytes = data[port.get_id()];
      if (!bytes) bytes = fresh("a temporary", {{long(port.get_mem_size())}, dt::u8, tag::a}).get_data_handle();
      tensors[side].emplace_back(port, eng, bytes);
    }
    try { compiled.execute(strm, tensors[0], tensors[1]), strm.wait(); }
    catch (const error &e) { printf("FAILED: %s\n", e.what()), exit(1); }
  }
}
#endif
//: @full !g::graph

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
    const primitive made(pd.get());
    made.execute(strm, args);
    strm.wait();
  } catch (const error &e) {
    printf("FAILED: %s (status %d)\n", e.what(), e.status);
    exit(1);
  }
}
//: @full compensated(

// Only a primitive hands out such a descriptor, so the flags and masks are put into a copy of a plain one.
memory::desc compensated(memory::desc md, int signed_mask, int zero_point_mask) {
  const struct { uint64_t flags; int signed_mask; float scale; int zero_point_mask; } extra
      = {(signed_mask ? 1u : 0u) | (zero_point_mask ? 8u : 0u), signed_mask, 0, zero_point_mask};
#if DNNL_VERSION_MAJOR < 3
  memcpy(&md.data.extra, &extra, 20);
  return md;
#else
  for (size_t back = sizeof extra;; back += 8) {
    std::vector<uint8_t> blob = md.get_blob();
    memcpy(&blob[blob.size() - back], &extra, 20);
    if (const memory::desc patched(blob); patched.get_size() != md.get_size()) return patched;
  }
#endif
}
//: @full compensate(

// Writes the sums that follow the elements, or counts the wrong ones.
int compensate(tensor<int8_t> &t, const memory::dims &padded, int signed_mask, int zero_point_mask, bool check) {
  std::vector<int32_t> sums;
  for (const auto &[mask, factor] : {std::pair(signed_mask, -128), {zero_point_mask, -1}}) {
    const size_t first = sums.size();
    for (size_t i = 0; mask && i < t.elements.size(); ++i) {
      size_t place = 0, places = 1;
      for (size_t d = t.dims.size(), rest = i; d--; rest /= t.dims[d])
        if (mask >> d & 1) place += rest % t.dims[d] * places, places *= padded[d];
      sums.resize(first + places);
      sums[first + place] += factor * t.data[t.elements[i]];
    }
  }
  int8_t *end = t.data + t.md.get_size() - 4 * sums.size();
  if (!check) memcpy(end, sums.data(), 4 * sums.size());
  return memcmp(end, sums.data(), 4 * sums.size()) && puts("the compensation is wrong");
}
//: @full reordered(

memory reordered(const memory &from, const memory::desc &md) {
  const memory to(md, eng, memset(allocate("the packed weights", md.get_size()), 0, md.get_size()));
  run(reorder::primitive_desc(from, to, user_scratchpad()), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  return to;
}
//: MD(

#define MD(name) raw(m[DNNL_ARG_##name].get_desc())
#if DNNL_VERSION_MAJOR < 3
const dnnl_memory_desc_t *raw(const memory::desc &md) { return &md.data; }
#else
const_dnnl_memory_desc_t raw(const memory::desc &md) { return md.get(); }
#endif
//: zero(m[

void zero(const memory &to, const memory::desc &dense) {  // the backward pass adds to the parameters' gradients
  std::vector<float> zeros(dense.get_size() / sizeof(float));
  const memory from(dense, eng, zeros.data());
  run(reorder::primitive_desc(from, to, user_scratchpad()), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}
//: @trap
// A processor that has this instruction would run it silently. So it is taken out of each kernel, when oneDNN
// makes that executable. A processor that lacks it needs none of this.
extern "C" int mprotect(void *code, size_t size, int mode) noexcept {
  signal(SIGILL, [](int) { puts("FAILED: illegal instruction"); _exit(1); });
  for (void *at; mode & PROT_EXEC && (at = memmem(code, size, lacked, sizeof lacked - 1));)
    memcpy(at, "\x0f\x0b", 2);  // ud2
  return syscall(SYS_mprotect, code, size, mode);
}
