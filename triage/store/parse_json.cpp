#include <nlohmann/json.hpp>

#include "triage/store/json.hpp"

namespace layoutfuzz {
namespace {

constexpr int deepest = 16;
constexpr std::size_t most_values = 8'000'000;

// Reads a document without keeping it, and throws at the first thing that is wrong or beyond a limit.
class Survey final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(string_t& /*name*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
    throw std::invalid_argument(error.what());
  }

 private:
  bool count() {
    if (++values_ > most_values)
      throw std::invalid_argument("it has more than the limit of 8 million values");
    return true;
  }

  bool enter() {
    if (++depth_ > deepest) throw std::invalid_argument("it is nested too deeply");
    return count();
  }

  int depth_ = 0;
  std::size_t values_ = 0;
};

}  // namespace

Json parse_json(std::string_view text) {
  Survey survey;
  nlohmann::json::sax_parse(text, &survey);
  // An object that keeps its order searches all its keys for each new one, so a sorted one is read first.
  return nlohmann::json::parse(text);
}

}  // namespace layoutfuzz
