// A user's program, for `audit` to run. It adds one to the number on its standard input through oneDNN, and
// prints the sum. Its argument may be "crashes", "fails" or "waits".
#include <csignal>
#include <cstdio>
#include <string_view>

#include <oneapi/dnnl/dnnl.hpp>
#include <unistd.h>

int main(int argc, char** argv) {
  using dnnl::memory;
  const std::string_view mode = argc > 1 ? argv[1] : "";
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  float given = 0;
  int sum = 1;
  if (std::scanf("%f", &given) != 1) return 1;
  memory from({{1}, memory::data_type::f32, memory::format_tag::a}, engine, &given);
  memory to({{1}, memory::data_type::s32, memory::format_tag::a}, engine, &sum);
  dnnl::post_ops adds;
  adds.append_sum();
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(adds);
  const dnnl::reorder reorder(from, to, attributes);
  if (mode == "crashes") std::raise(SIGKILL);
  reorder.execute(stream, from, to);
  stream.wait();
  std::printf("%d\n", sum);
  std::fflush(stdout);
  if (mode == "waits") {
    // Another process tells the auditor to end.
    if (const pid_t auditor = getppid(); fork() == 0) _exit(kill(auditor, SIGTERM));
    sleep(60);
  }
  return mode == "fails" ? 7 : 0;
}
