#pragma once

#include <algorithm>
#include <functional>

#include "scenarios/checks/history.h"

namespace restante::scenarios {

// Searches for an order of requests that respects real time, and in which each answered one gets its answer.
// It is the search of Wing and Gong, which remembers the positions that led nowhere.
template <class State>
class Linearizer {
 public:
  // `apply` returns whether the answer fits the state, which it may change.
  void add(Span span, std::function<bool(State&)> apply) { requests_.push_back({span, std::move(apply)}); }

  bool explains_from(const State& start) {
    std::ranges::stable_sort(requests_, {}, [](const Request& request) { return request.span.asked; });
    std::vector<bool> done(requests_.size());
    return search(done, start);
  }

 private:
  struct Request {
    Span span;
    std::function<bool(State&)> apply;
  };

  bool search(std::vector<bool>& done, const State& state) {
    Moment horizon = unanswered;
    for (std::size_t i = 0; i < done.size() && requests_[i].span.asked < horizon; ++i) {
      if (!done[i]) horizon = std::min(horizon, requests_[i].span.answered);
    }
    if (horizon == unanswered) return true;
    // Answered requests first: most of the others never took effect.
    for (const bool answered : {true, false}) {
      for (std::size_t i = 0; i < done.size() && requests_[i].span.asked < horizon; ++i) {
        if (done[i] || requests_[i].span.is_answered() != answered) continue;
        State next = state;
        if (!requests_[i].apply(next) || (!answered && next == state)) continue;
        done[i] = true;
        if (!is_dead_end(done, next) && search(done, next)) return true;
        done[i] = false;
      }
    }
    remember_dead_end(done, state);
    return false;
  }

  // Having used up more of the unanswered requests never helps, so one dead end stands for many.
  std::pair<std::vector<bool>, State> position_of(std::vector<bool> done, const State& state) const {
    for (std::size_t i = 0; i < done.size(); ++i) done[i] = done[i] && requests_[i].span.is_answered();
    return {std::move(done), state};
  }

  void remember_dead_end(const std::vector<bool>& done, const State& state) {
    dead_ends_[position_of(done, state)].push_back(done);
  }

  bool is_dead_end(const std::vector<bool>& done, const State& state) const {
    if (dead_ends_.empty()) return false;
    const auto found = dead_ends_.find(position_of(done, state));
    return found != dead_ends_.end() &&
           std::ranges::any_of(found->second, [&](const std::vector<bool>& earlier) {
             return std::equal(earlier.begin(), earlier.end(), done.begin(), std::less_equal<>());
           });
  }

  std::vector<Request> requests_;
  std::map<std::pair<std::vector<bool>, State>, std::vector<std::vector<bool>>> dead_ends_;
};

}  // namespace restante::scenarios
