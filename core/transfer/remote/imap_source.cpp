#include "core/transfer/remote/imap_source.h"

#include <ranges>

#include "core/transfer/remote/mail_source.h"
#include "core/transfer/remote/metadata.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

// A server may add its domain to a name, or take that away.
bool is_same_user(std::string_view one, std::string_view other) {
  if (one.contains('@') == other.contains('@')) return equals_ignoring_case(one, other);
  return equals_ignoring_case(take_until(one, '@'), take_until(other, '@'));
}

// It also lists the rights and annotations, which an import only names.
class ImapSource final : public remote::MailSource {
 public:
  ImapSource(std::unique_ptr<remote::Session> session, Disk& disk, Report& report)
      : MailSource(*session, {&disk}, report), own_session_(std::move(session)) {}

  Result<Contents> contents() override {
    catalog() = TRY(list_folders(session(), remote::Scope::lone_account, report()));
    catalog().contents.annotations = annotation_names("", catalog().contents.place);
    return MailSource::contents();
  }

  Result<FolderListing> open(const Folder& folder) override {
    FolderListing listing = TRY(MailSource::open(folder));
    const std::string& name = catalog().names[folder.place];
    const Result<std::vector<Grant>> grants = list_grants(session(), name);
    if (grants) listing.grants = *grants;
    if (!tolerate(Errc::denied, grants)) report().shortfall(folder.place, grants.error().message);
    std::erase_if(listing.grants, [&](const Grant& it) {
      return it.grantee == "owner" || it.grantee == "administrators" ||
             is_same_user(it.grantee, session().url().user);
    });
    listing.annotations = annotation_names(name, folder.place);
    return listing;
  }

 private:
  std::set<std::string> annotation_names(const std::string& name, const std::string& place) {
    const Result<remote::Annotations> found = list_annotations(session(), name);
    if (found) return {std::views::keys(*found).begin(), std::views::keys(*found).end()};
    // A server may offer the extension and have no place for annotations.
    failed_with(found, Errc::denied) ? report().notice(place, found.error().message)
                                     : report().shortfall(place, found.error().message);
    return {};
  }

  std::unique_ptr<remote::Session> own_session_;
};

}  // namespace

bool is_imap_url(std::string_view text) {
  return take_prefix(text, "imap://") || take_prefix(text, "imaps://");
}

Result<std::unique_ptr<Source>> open_imap_source(const Ports& ports, const RemoteOptions& options,
                                                 Report& report) {
  auto session =
      std::make_unique<remote::Session>(ports.network, TRY(remote::Url::parse(options.url)), options);
  TRY(session->start());
  return std::make_unique<ImapSource>(std::move(session), ports.disk, report);
}

}  // namespace restante::transfer
