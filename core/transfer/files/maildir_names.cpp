#include "core/transfer/files/maildir_names.h"

#include "core/transfer/sorter.h"

namespace restante::transfer {
namespace {

using Names = Spool<std::string>;

Result<bool> are_equal(const Names& one, const Names& other) {
  if (one.size() != other.size()) return false;
  Names::Cursor ones(one);
  Names::Cursor others(other);
  while (const std::optional<std::string> name = TRY(ones.take())) {
    if (name != TRY(others.take())) return false;
  }
  return true;
}

Result<std::optional<std::string>> find(const Names& files, std::string_view base) {
  const std::optional<std::string> found =
      TRY(files.first_not([&](std::string_view it) { return MaildirNames::base_of(it) < base; }));
  return found && MaildirNames::base_of(*found) == base ? found : std::nullopt;
}

}  // namespace

MaildirNames::MaildirNames(const Scratch& scratch, std::string directory, std::set<std::string> parts)
    : scratch_(scratch),
      directory_(std::move(directory)),
      parts_(std::move(parts)),
      latest_(scratch),
      before_(scratch) {}

std::size_t MaildirNames::info_in(std::string_view name) {
  return std::min({name.find(':'), name.rfind(";2,"), name.rfind("!2,"), name.size()});
}

std::string_view MaildirNames::base_of(std::string_view file) {
  return file.substr(0, info_in(file)).substr(4);
}

Result<MaildirNames::Listing> MaildirNames::list() const {
  Names files = TRY(list_once());
  bool is_complete = false;
  for (int round = 1; round < max_listings && !is_complete; ++round) {
    Names again = TRY(list_once());
    is_complete = TRY(are_equal(again, files));
    files = std::move(again);
  }
  return Listing{std::move(files), is_complete};
}

// "new" comes first, since files move from there to "cur".
Result<Names> MaildirNames::list_once() const {
  Sorter<std::string> files(scratch_,
                            ordered_by([](std::string_view file) { return std::pair(base_of(file), file); }));
  for (const std::string part : {"new", "cur"}) {
    const auto collect = [&](std::span<const DirectoryEntry> page) -> Result<void> {
      for (const DirectoryEntry& entry : page) {
        if (!entry.name.starts_with('.')) TRY(files.push(part + '/' + entry.name));
      }
      return {};
    };
    const Result<void> listed = scratch_.disk->list_in_pages(path_of(part), collect);
    // Its folder may have been renamed or unmounted, which does not remove its messages.
    if (failed_with(listed, Errc::not_found) && parts_.contains(part))
      return fail(Errc::io, path_of(part) + " has gone, or is a link that leads nowhere");
    TRY(tolerate(Errc::not_found, listed));
  }
  return std::move(files).finish();
}

Result<std::optional<std::string>> MaildirNames::look_for(const std::string& file) {
  const std::string_view base = base_of(file);
  std::optional<std::string> found = TRY(find(latest_, base));
  for (int round = 1; round < max_listings; ++round) {
    // One listing can miss it. What two have missed is gone, so a mass expunge costs no listing for each.
    if (found ? *found != file : later_listings_ > 1 && !TRY(find(before_, base))) break;
    before_ = std::exchange(latest_, TRY(list_once()));
    ++later_listings_;
    found = TRY(find(latest_, base));
  }
  return found;
}

Result<std::string> MaildirNames::new_name_of(const std::string& file) {
  TRY(health_);
  Result<std::optional<std::string>> looked = look_for(file);
  if (!looked) health_ = std::unexpected(looked.error());
  std::optional<std::string> found = TRY(std::move(looked));
  if (!found) return fail(Errc::not_found, "it has been removed");
  if (*found == file) return fail(Errc::invalid, "it is a link that leads nowhere");
  return *std::move(found);
}

}  // namespace restante::transfer
