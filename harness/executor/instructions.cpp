#include "harness/executor/instructions.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>
#include <utility>

#include <Zydis/Zydis.h>
#include <fmt/format.h>

#include <layoutfuzz/harness/probe.hpp>
#include <layoutfuzz/harness/random.hpp>

namespace layoutfuzz::executor {
namespace {

// The extensions whose names in Zydis start with `prefix` need a cap that includes one of `caps`.
struct Need {
  std::string_view prefix;
  std::array<std::string_view, 2> caps;
};

// The first row that fits counts, and an extension without a row is allowed. So is VBMI, for which oneDNN
// asks the processor whatever the cap is. In 2.6, the cap for AMX does not include those of its processors'
// other sets.
constexpr std::array<Need, 17> needs{{
    {"AVX512_VBMI_", {"avx512_core"}},
    {"AVX512_VNNI", {"avx512_core_vnni"}},
    {"AVX512_BF16", {"avx512_core_bf16"}},
    {"AVX512_", {"avx512_core_fp16", "avx512_core_amx"}},
    {"AVX512", {"avx512_core"}},
    {"AMX", {"avx512_core_amx"}},
    {"AVX_VNNI", {"avx2_vnni", "avx512_core_amx"}},
    {"AVX2", {"avx2"}},
    {"FMA", {"avx2"}},
    {"F16C", {"avx2"}},
    {"BMI", {"avx2"}},
    {"LZCNT", {"avx2"}},
    {"MOVBE", {"avx2"}},
    {"AVX", {"avx"}},
    {"XSAVE", {"avx"}},
    {"SSE42", {"avx"}},
    {"POPCNT", {"avx"}},
}};

// Zydis 4.0 knows every instruction up to this cap. Below it, what cannot be decoded is of a later set.
constexpr std::string_view last_decoded_cap = "avx512_core_amx";

struct Cap {
  std::string name;
  std::bitset<ZYDIS_ISA_SET_MAX_VALUE + 1> lacks;
  bool decodes_all = false;
};

Cap cap_of(const Library& library) {
  const auto mask_of = [&](std::string_view name) {
    const auto found = std::find_if(library.isas.begin(), library.isas.end(),
                                    [&](const auto& isa) { return isa.first == name; });
    return found == library.isas.end() ? 0 : found->second;
  };
  unsigned own = mask_of(library.isa);
  // A processor may have the VNNI of AVX2 beside AVX-512, whose name does not tell.
  if (!library.is_capped && library.isa.starts_with("avx512")) own |= mask_of("avx2_vnni");
  const auto includes = [&](std::string_view name) {
    return mask_of(name) != 0 && (mask_of(name) & ~own) == 0;
  };
  Cap cap{library.isa, {}, own != 0 && (own & ~(mask_of(last_decoded_cap) | mask_of("avx2_vnni"))) == 0};
  for (std::size_t set = 0; set < cap.lacks.size() && own != 0; ++set) {
    const std::string_view name = ZydisISASetGetString(static_cast<ZydisISASet>(set));
    const auto* need = std::find_if(needs.begin(), needs.end(),
                                    [&](const Need& row) { return name.starts_with(row.prefix); });
    cap.lacks[set] = need != needs.end() && std::none_of(need->caps.begin(), need->caps.end(), includes);
  }
  return cap;
}

// Vector instructions are most of a kernel, and few bits of one decide its length and its set. Gives those,
// or 0 for any other instruction. None of them jumps, or holds an address.
std::uint64_t form_of(std::span<const std::uint8_t> code) {
  constexpr std::size_t longest = 15;
  if (code.size() < longest) return 0;
  // An operand that must be absent has all its bits set, or none if it is a mask.
  const auto without_register = [](unsigned byte) {
    return (byte & 0x87) | ((byte & 0x78) == 0x78 ? 8U : 0U);
  };
  std::uint64_t form = code[0];
  std::size_t at = 2;
  if (code[0] == 0xC5) {
    form = form << 8 | (without_register(code[1]) & 0x7F);
  } else if (code[0] == 0xC4) {
    form = form << 16 | (code[1] & 0x1FU) << 8 | without_register(code[2]);
    at = 3;
  } else if (code[0] == 0x62) {
    form = form << 24 | (code[1] & 0x0FU) << 16 | without_register(code[2]) << 8 | (code[3] & 0xF8U) |
           ((code[3] & 7) != 0 ? 1U : 0U);
    at = 4;
  } else {
    return 0;
  }
  const unsigned modrm = code[at + 1], base = modrm & 7;
  const bool is_memory = modrm < 0xC0, has_index = is_memory && base == 4;
  const bool has_no_base = is_memory && (has_index ? code[at + 2] & 7U : base) == 5;
  return form << 16 | unsigned{code[at]} << 8 | (modrm & 0xF8) | (has_index ? 1U : 0U) |
         (has_no_base ? 2U : 0U);
}

// An instruction that the cap allows.
struct Allowed {
  std::uint64_t form = 0;
  std::uint32_t opcode = 0;  // a hash
  std::uint32_t length = 0;
};
using Forms = std::array<Allowed, 1 << 13>;

// One walk through a kernel.
class Walk {
 public:
  Walk(const Cap& cap, Forms& forms, std::span<const std::uint8_t> code, std::uintptr_t address)
      : cap_(cap), forms_(forms), code_(code), address_(address), seen_(code.size()) {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder_, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  }

  std::vector<Trap> traps() && {
    while (!starts_.empty()) {
      std::size_t at = starts_.back();
      starts_.pop_back();
      while (at < code_.size() - 1 && !seen_[at] && step(at)) continue;
      if (starts_.empty() && jumps_indirectly_) follow_tables();
    }
    return std::move(traps_);
  }

 private:
  // Moves past the instruction at `at`. False if the one after it does not run next.
  bool step(std::size_t& at) {
    seen_[at] = true;
    // The unused rest of a kernel's memory.
    if (code_[at] == 0 && code_[at + 1] == 0) return false;
    const std::uint64_t form = form_of(code_.subspan(at));
    Allowed& met = forms_[Random(form).next() % forms_.size()];
    if (form != 0 && met.form == form) {
      at += met.length;
      opcodes_.set(met.opcode % opcodes_.size());
      return true;
    }
    ZydisDecodedInstruction instruction;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder_, nullptr, &code_[at], code_.size() - at, &instruction))) {
      if (cap_.decodes_all)
        trap(at, std::min<std::size_t>(5, code_.size() - at), "an instruction of a later set");
      return false;
    }
    const auto opcode =
        static_cast<std::uint32_t>(Random(instruction.mnemonic, instruction.meta.isa_set).next());
    if (cap_.lacks[instruction.meta.isa_set]) {
      trap(at, instruction.length,
           fmt::format("{} of {}", ZydisMnemonicGetString(instruction.mnemonic),
                       ZydisISASetGetString(instruction.meta.isa_set)));
    } else if (form != 0) {
      met = {form, opcode, instruction.length};
    }
    at += instruction.length;
    opcodes_.set(opcode % opcodes_.size());
    const auto& immediate = instruction.raw.imm[0];
    if (immediate.is_relative || instruction.mnemonic == ZYDIS_MNEMONIC_RET) end_block();
    const bool from_here = (instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 &&
                           instruction.raw.modrm.mod == 0 && instruction.raw.modrm.rm == 5;
    if (immediate.is_relative) starts_.push_back(at + immediate.value.s);
    if (immediate.size == 64) pointers_.push_back(immediate.value.u - address_);
    if (instruction.mnemonic == ZYDIS_MNEMONIC_LEA && from_here)
      pointers_.push_back(at + instruction.raw.disp.value);
    const bool jumps = instruction.mnemonic == ZYDIS_MNEMONIC_JMP;
    jumps_indirectly_ = jumps_indirectly_ || (jumps && !immediate.is_relative);
    return !jumps && instruction.mnemonic != ZYDIS_MNEMONIC_RET;
  }

  // The shape of a block is the set of its opcodes, so that neither constants nor unrolling tell two apart.
  void end_block() {
    if (probe().feedback != nullptr)
      probe().feedback(static_cast<std::uint32_t>(std::hash<decltype(opcodes_)>()(opcodes_)));
    opcodes_.reset();
  }

  // A table of jumps is a run of addresses within the kernel, at a place that the code points to.
  void follow_tables() {
    for (std::size_t at : std::exchange(pointers_, {})) {
      for (std::uint64_t entry = 0; at < code_.size() && code_.size() - at >= sizeof entry;
           at += sizeof entry) {
        std::memcpy(&entry, &code_[at], sizeof entry);
        if (entry - address_ >= code_.size()) break;
        starts_.push_back(entry - address_);
      }
    }
  }

  void trap(std::size_t at, std::size_t length, const std::string& what) {
    traps_.push_back({at, fmt::format("the kernel runs {}, which lies above {}; its bytes are {:02x}", what,
                                      cap_.name, fmt::join(code_.subspan(at, length), " "))});
  }

  const Cap& cap_;
  Forms& forms_;
  std::span<const std::uint8_t> code_;
  std::uintptr_t address_;
  ZydisDecoder decoder_{};
  std::vector<bool> seen_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::size_t> pointers_;
  bool jumps_indirectly_ = false;
  std::vector<Trap> traps_;
  std::bitset<512> opcodes_;  // of the block so far
};

}  // namespace

Inspector instruction_check(const Library& library) {
  if (library.architecture != "x64") return {};
  return [cap = cap_of(library), forms = std::make_shared<Forms>()](std::span<const std::uint8_t> code,
                                                                    std::uintptr_t address) {
    return Walk(cap, *forms, code, address).traps();
  };
}

}  // namespace layoutfuzz::executor
