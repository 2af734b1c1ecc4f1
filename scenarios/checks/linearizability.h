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
  // `apply` returns whether the answer fits the state, which it may change. A request without an answer has
  // no effect after `expiry`.
  void add(Span span, std::function<bool(State&)> apply, Moment expiry = unanswered) {
    requests_.push_back({span, expiry, std::move(apply)});
  }

  bool explains_from(const State& start) {
    std::ranges::stable_sort(requests_, {}, [](const Request& request) { return request.span.asked; });
    Done done(requests_.size(), no);
    return search(done, start, 0);
  }

 private:
  using Done = std::string;  // For each request. It compares much faster than a vector of bools.
  static constexpr char no = 0;
  static constexpr char yes = 1;

  struct Request {
    Span span;
    Moment expiry = unanswered;
    std::function<bool(State&)> apply;
  };

  Moment first_answer_left(const Done& done) const {
    Moment horizon = unanswered;
    for (std::size_t i = 0; i < done.size() && requests_[i].span.asked < horizon; ++i) {
      if (done[i] == no) horizon = std::min(horizon, requests_[i].span.answered);
    }
    return horizon;
  }

  // `now` is the latest moment at which one of the answered requests that are done was asked.
  bool search(Done& done, const State& state, Moment now) {
    const Moment horizon = first_answer_left(done);
    if (horizon == unanswered) return true;
    // Answered requests first: most of the others never took effect.
    for (const bool answered : {true, false}) {
      for (std::size_t i = 0; i < done.size() && requests_[i].span.asked < horizon; ++i) {
        if (done[i] == yes || requests_[i].span.is_answered() != answered ||
            (!answered && requests_[i].expiry < now))
          continue;
        State next = state;
        if (!requests_[i].apply(next) || (!answered && next == state)) continue;
        done[i] = yes;
        if (!is_dead_end(done, next) &&
            search(done, next, answered ? std::max(now, requests_[i].span.asked) : now))
          return true;
        done[i] = no;
      }
    }
    remember_dead_end(done, state);
    return false;
  }

  // Having used up more of the unanswered requests never helps, so one dead end stands for many.
  std::pair<Done, State> position_of(Done done, const State& state) const {
    for (std::size_t i = 0; i < done.size(); ++i) done[i] = requests_[i].span.is_answered() ? done[i] : no;
    return {std::move(done), state};
  }

  void remember_dead_end(const Done& done, const State& state) {
    dead_ends_[position_of(done, state)].push_back(done);
  }

  bool is_dead_end(const Done& done, const State& state) const {
    if (dead_ends_.empty()) return false;
    const auto found = dead_ends_.find(position_of(done, state));
    return found != dead_ends_.end() && std::ranges::any_of(found->second, [&](const Done& earlier) {
             return std::equal(earlier.begin(), earlier.end(), done.begin(), std::less_equal<>());
           });
  }

  std::vector<Request> requests_;
  std::map<std::pair<Done, State>, std::vector<Done>> dead_ends_;
};

}  // namespace restante::scenarios
