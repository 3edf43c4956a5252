#pragma once

#include <stdexcept>

#include <nlohmann/json_fwd.hpp>

#include <layoutfuzz/harness/reproducer.hpp>

namespace layoutfuzz {

using Json = nlohmann::ordered_json;

/// What is wrong with a document may be right in a later release.
class LaterFormat : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A JSON object that is being written or read. A type names its fields once, in `fields(Fields&, T&)`, and
/// has `to_json` and `from_json` by that.
class Fields {
 public:
  Fields(Json* written, const Json* read) : written_(written), read_(read) {}

  bool reads() const { return read_ != nullptr; }

  /// A field that is always there.
  void operator()(const char* key, auto& value) { reads() ? get(*read_, key, value) : shown(key, value); }
  template <class T>
  void operator()(const char* key, std::optional<T>& value) {
    (*this)(key, reads() ? value.emplace() : value.value());
  }

  /// Written for other programs, and never read.
  void shown(const char* key, const auto& value) {
    if (!reads()) set(*written_, key, value);
  }

  /// One that older files lack.
  void added(const char* key, auto& value) {
    if (!reads() || find(key) != nullptr) (*this)(key, value);
  }

  /// Left out if it is empty.
  void optional(const char* key, auto& value) {
    if (reads() || !is_empty(value)) added(key, value);
  }

  /// Null if it is empty.
  void nullable(const char* key, auto& value) {
    if (reads() ? !is_null(key) : !is_empty(value)) return (*this)(key, value);
    shown(key, nullptr);
  }

  /// The object in a field. It lasts until the next field is written.
  Fields operator[](const char* key);

  /// Null unless the object is being read and has that field.
  const Json* find(const char* key) const;

 private:
  bool is_null(const char* key) const;
  static bool is_empty(const auto& value) { return value.empty(); }
  template <class T>
  static bool is_empty(const std::optional<T>& value) {
    return !value;
  }
  static void set(auto& json, const char* key, const auto& value) { json[key] = value; }
  static void get(const auto& json, const char* key, auto& value) { json.at(key).get_to(value); }

  Json* written_;
  const Json* read_;
};

template <class T>
concept HasFields = requires(Fields& object, T& value) {
  fields(object, value);
};

template <HasFields T>
void to_json(Json& json, const T& value) {
  Fields object(&json, nullptr);
  fields(object, const_cast<T&>(value));
}

template <HasFields T>
void from_json(const Json& json, T& value) {
  Fields object(nullptr, &json);
  fields(object, value);
}

void fields(Fields& field, Failure& failure);

// Only for the way between a worker and its supervisor.
void fields(Fields& field, Outcome& outcome);
void fields(Fields& field, Platform& platform);
void fields(Fields& field, Occasion& occasion);

}  // namespace layoutfuzz
