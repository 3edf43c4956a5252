#pragma once

#include <string>
#include <vector>

#include "triage/key.hpp"
#include "triage/reduce/reduce.hpp"

namespace layoutfuzz {

// The words that describe a failure, and the terms that the known list has for them. A term is a shell
// pattern, or several between `|`, and holds if one fits a word. After `!`, none may fit.

using Terms = std::vector<std::string>;

/// What is so of the last step of a valid program: its features, and what would split signatures too finely.
Features words_of_step(const Program& program);

/// Those, and how and where it failed: `kind=`, `kernel=`, `isa=` and `threads=`.
Features words_of_failure(const Failing& failing, const std::string& isa, int threads);

/// A term's patterns, without its `!`.
std::vector<std::string> patterns_of(const std::string& term);

bool fits(const std::string& pattern, const std::string& word);
bool holds(const std::string& term, const Features& words);
bool all_hold(const Terms& terms, const Features& words);

/// Whether a term about `op=` or `family=` holds for that operator.
bool allows(const std::string& term, const Operator& op);

/// The terms that start with one of `topics`, such as "kernel=", with or without a `!`.
Terms terms_about(Terms terms, const std::vector<std::string>& topics);

/// What a post-op is called: `post=` and its name, its family, and `binary` or `compare` if it is one.
Features words_of_post(const PostOp& post);

}  // namespace layoutfuzz
