#include "audit/import/decoder.hpp"

#include <cerrno>
#include <cstdint>
#include <utility>

namespace layoutfuzz::imports {

Decoder::~Decoder() {
  if (converter_ != nullptr) iconv_close(converter_);
}

std::string Decoder::decode(std::string_view bytes) {
  if (std::exchange(is_at_start_, false) &&
      (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))) {
    iconv_t opened = iconv_open("UTF-8", "UTF-16");
    is_utf16_ = reinterpret_cast<std::intptr_t>(opened) != -1;
    if (is_utf16_) converter_ = opened;
  }
  // Another shell may have appended plain lines, which decoding would hide. `mended` reads both kinds.
  if (bytes.find("_verbose,") != bytes.npos) is_utf16_ = false;
  if (!is_utf16_) return std::string(bytes);

  rest_ += bytes;
  std::string text(2 * rest_.size(), '\0');
  char *from = rest_.data(), *to = text.data();
  std::size_t left = rest_.size(), room = text.size();
  // Half of a surrogate pair is passed over.
  while (iconv(converter_, &from, &left, &to, &room) != 0 && errno == EILSEQ) {
    from += 2;
    left -= 2;
  }
  rest_.erase(0, rest_.size() - left);
  text.resize(text.size() - room);
  return text;
}

}  // namespace layoutfuzz::imports
