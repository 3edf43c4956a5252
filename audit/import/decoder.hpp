#pragma once

#include <string>
#include <string_view>

#include <iconv.h>

namespace layoutfuzz::imports {

/// Turns a file that starts with the byte-order mark of UTF-16 into UTF-8, and leaves any other as it is.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  ~Decoder();

  /// Takes the next piece of the file, which may end within a character.
  std::string decode(std::string_view bytes);

 private:
  iconv_t converter_ = nullptr;
  bool is_at_start_ = true;
  bool is_utf16_ = false;
  std::string rest_;  // the start of a character
};

}  // namespace layoutfuzz::imports
