#include "core/access/query/threads.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/access/query/matcher.h"
#include "core/mime/addresses.h"
#include "core/mime/words.h"

namespace restante::access {
namespace {

// A longer list keeps its last ones. Mail programs cut theirs far shorter.
constexpr std::size_t max_references = 128;

Threads::Message for_threading(const mail::Message& message, const mime::Summary& summary) {
  Threads::Message threaded{message.uid, sent_date(message, summary).utc,
                            mime::BaseSubject::of(summary.root.value(mime::Field::subject))};
  const std::vector<std::string> own = mime::parse_message_ids(summary.root.value(mime::Field::message_id));
  if (!own.empty()) threaded.id = own.front();
  threaded.references = mime::parse_message_ids(summary.root.value(mime::Field::references));
  if (!threaded.references.empty()) return threaded;
  threaded.references = mime::parse_message_ids(summary.root.value(mime::Field::in_reply_to));
  threaded.references.resize(std::min(threaded.references.size(), 1UZ));
  return threaded;
}

}  // namespace

void Threads::add(Message message) {
  Index own = message.id.empty() ? new_node() : node_of(message.id);
  if (!nodes_[own].is_dummy()) own = new_node();
  nodes_[own].order = {message.date, message.uid};
  nodes_[own].subject = std::move(message.subject);

  std::optional<Index> last;
  for (const std::string& id :
       message.references |
           std::views::drop(std::max(message.references.size(), max_references) - max_references)) {
    const Index next = node_of(id);
    if (last && !nodes_[next].parent) link(*last, next);
    last = next;
  }
  if (const auto old = std::exchange(nodes_[own].parent, std::nullopt)) nodes_[*old].linked.erase(own);
  if (last) link(*last, own);
}

Threads::Index Threads::new_node() {
  nodes_.emplace_back();
  return nodes_.size() - 1;
}

Threads::Index Threads::node_of(const std::string& id) {
  const auto [entry, is_new] = by_id_.try_emplace(chunks::Address::of(id));
  if (is_new) entry->second = new_node();
  return entry->second;
}

void Threads::link(Index parent, Index child) {
  if (is_at_or_under(parent, child)) return;
  nodes_[child].parent = parent;
  nodes_[parent].linked.insert(child);
}

// The way up cannot be longer than the ancestor has descendants. Counting those alongside keeps a long chain
// linear.
bool Threads::is_at_or_under(Index node, Index ancestor) const {
  std::vector<Index> counted{ancestor};
  auto next_child = nodes_[ancestor].linked.begin();
  for (std::size_t expanding = 0; node != ancestor; node = *nodes_[node].parent) {
    if (!nodes_[node].parent) return false;
    while (next_child == nodes_[counted[expanding]].linked.end()) {
      if (++expanding == counted.size()) return false;
      next_child = nodes_[counted[expanding]].linked.begin();
    }
    counted.push_back(*next_child++);
  }
  return true;
}

// Dummies below the root drop out, and their children take their place.
void Threads::adopt_real_descendants(Index root) {
  for (std::vector<std::pair<Index, Index>> open{{root, root}}; !open.empty();) {
    const auto [node, adopter] = open.back();
    open.pop_back();
    for (const Index child : nodes_[node].linked) {
      if (!nodes_[child].is_dummy()) nodes_[adopter].children.push_back(child);
      open.emplace_back(child, nodes_[child].is_dummy() ? adopter : child);
    }
  }
}

// A dummy's children must have been sorted.
const Threads::Node& Threads::head_of(Index root) const {
  return nodes_[nodes_[root].is_dummy() ? nodes_[root].children.front() : root];
}

void Threads::sort(std::vector<Index>& siblings) {
  for (const Index sibling : siblings) {
    if (nodes_[sibling].is_dummy())
      std::ranges::sort(nodes_[sibling].children, {}, [this](Index it) { return nodes_[it].order; });
  }
  std::ranges::sort(siblings, {}, [this](Index it) { return head_of(it).order; });
}

std::vector<Threads::Index> Threads::merge_by_subject(const std::vector<Index>& roots) {
  std::vector<Index> merged;
  std::map<std::string, Index> table;
  for (const Index root : roots) {
    const Node& node = nodes_[root];
    if (head_of(root).subject.text.empty()) {
      merged.push_back(root);
      continue;
    }
    Index& listed = table.try_emplace(head_of(root).subject.text, root).first->second;
    if (!nodes_[listed].is_dummy() &&
        (node.is_dummy() || (nodes_[listed].subject.is_reply && !node.subject.is_reply)))
      listed = root;
  }
  const std::map<std::string, Index> chosen = table;
  for (const Index root : roots) {
    const auto entry = table.find(head_of(root).subject.text);
    if (entry == table.end() || chosen.at(entry->first) == root) continue;
    Index& listed = entry->second;
    if (!nodes_[listed].is_dummy() && (nodes_[listed].subject.is_reply || !nodes_[root].subject.is_reply)) {
      const Index dummy = new_node();
      nodes_[dummy].children = {std::exchange(listed, dummy)};
    }
    std::ranges::copy(nodes_[root].is_dummy() ? nodes_[root].children : std::vector{root},
                      std::back_inserter(nodes_[listed].children));
  }
  for (const auto& [subject, root] : table) merged.push_back(root);
  return merged;
}

ThreadList Threads::by_references() {
  std::vector<Index> roots;
  for (Index root = 0; root < nodes_.size(); ++root) {
    if (nodes_[root].parent) continue;
    adopt_real_descendants(root);
    const Node& node = nodes_[root];
    if (!node.is_dummy() || node.children.size() > 1) roots.push_back(root);
    if (node.is_dummy() && node.children.size() == 1) roots.push_back(node.children.front());
  }
  sort(roots);
  return flatten(merge_by_subject(roots));
}

ThreadList Threads::by_subject() {
  std::map<std::string, std::vector<Index>> groups;
  for (Index node = 0; node < nodes_.size(); ++node) {
    if (!nodes_[node].is_dummy()) groups[nodes_[node].subject.text].push_back(node);
  }
  std::vector<Index> roots;
  for (auto& [subject, group] : groups) {
    sort(group);
    nodes_[roots.emplace_back(group.front())].children.assign(group.begin() + 1, group.end());
  }
  return flatten(std::move(roots));
}

ThreadList Threads::flatten(std::vector<Index> roots) {
  ThreadList list;
  std::vector<Index> waiting;
  const auto queue = [&](std::vector<Index>& siblings) {
    sort(siblings);
    waiting.insert(waiting.end(), siblings.rbegin(), siblings.rend());
  };
  for (queue(roots); !waiting.empty();) {
    Node& node = nodes_[waiting.back()];
    waiting.pop_back();
    list.push_back({node.order.second, node.children.size()});
    queue(node.children);
  }
  return list;
}

Result<ThreadList> thread_hits(OpenMailbox& mailbox, const std::vector<Hit>& hits, Threading threading) {
  Threads threads;
  TRY(visit_hits(mailbox, hits, true, [&](const Hit&, const auto& message, const auto& summary) {
    threads.add(for_threading(message, summary));
  }));
  ThreadList list;
  mail::run_cpu_heavy(hits.size() * 16, [&] {
    list = threading == Threading::by_references ? threads.by_references() : threads.by_subject();
  });
  return list;
}

}  // namespace restante::access
