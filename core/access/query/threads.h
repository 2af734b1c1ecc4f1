#pragma once

#include <chrono>
#include <map>
#include <set>
#include <vector>

#include "core/access/query/find.h"
#include "core/chunks/address.h"
#include "core/mime/subject.h"

namespace restante::access {

// Threads as one list: each message comes before its replies, and those before its next sibling.
struct ThreadEntry {
  bool operator==(const ThreadEntry&) const = default;

  mail::Uid uid = 0;  // 0 for a parent that is not there.
  std::size_t replies = 0;
};
using ThreadList = std::vector<ThreadEntry>;

enum class Threading : std::uint8_t { by_references, by_subject };

// Of what find_messages() gave. It reads no payload.
Result<ThreadList> thread_hits(OpenMailbox& mailbox, const std::vector<Hit>& hits, Threading threading);

// The two algorithms of RFC 5256. Nothing here recurses, since a thread can be as deep as its mailbox is
// large.
class Threads {
 public:
  struct Message {
    mail::Uid uid = 0;  // Higher than that of the message before.
    std::chrono::sys_seconds date;
    mime::BaseSubject subject;
    std::string id;  // Empty if it has none.
    std::vector<std::string> references;
  };

  void add(Message message);
  // Either, once.
  ThreadList by_references();
  ThreadList by_subject();

 private:
  using Index = std::size_t;
  using Order = std::pair<std::chrono::sys_seconds, mail::Uid>;
  struct Node {
    bool is_dummy() const { return order.second == 0; }

    Order order;
    mime::BaseSubject subject;
    std::optional<Index> parent;  // These two are the links that the references make,
    std::set<Index> linked;
    std::vector<Index> children;  // and this is what becomes of them.
  };

  Index new_node();
  Index node_of(const std::string& id);
  void link(Index parent, Index child);
  bool is_at_or_under(Index node, Index ancestor) const;
  void adopt_real_descendants(Index root);
  const Node& head_of(Index root) const;
  void sort(std::vector<Index>& siblings);
  std::vector<Index> merge_by_subject(const std::vector<Index>& roots);
  ThreadList flatten(std::vector<Index> roots);

  std::vector<Node> nodes_;
  std::map<chunks::Address, Index> by_id_;
};

}  // namespace restante::access
