#include "core/migrate/remote_site.h"

#include "core/migrate/remote_scripts.h"

namespace restante::migrate {
namespace {

namespace remote = transfer::remote;

class RemoteSite final : public OldSite {
 public:
  RemoteSite(Network& network, remote::Url server, RemoteSiteOptions options)
      : network_(network), server_(std::move(server)), options_(std::move(options)) {}

  Result<void> list_names(const NameVisitor& /*visit*/) override {
    return fail(Errc::invalid, "a server on another machine does not tell its users; give them with --users");
  }

  Result<std::vector<std::optional<OldUser>>> describe(std::span<const std::string> names) override {
    std::vector<std::optional<OldUser>> users;
    for (const std::string& name : names)
      users.emplace_back(OldUser{
          name,
          {.obstacle = "IMAP does not tell it; name the site's passwd-file, SQL or LDAP in the configuration",
           .is_unread = true}});
    return users;
  }

  Result<bool> has_user(const std::string& name) override {
    const Result<std::unique_ptr<remote::Session>> session = open({name});
    TRY(tolerate(Errc::denied, session));
    return session.has_value();
  }

  Result<std::set<std::string>> members_of(const std::string& group) override {
    return fail(Errc::invalid, "IMAP does not tell who is in the group " + group);
  }

  Result<std::set<std::string>> connected_users() override { return {}; }

  Result<std::unique_ptr<remote::Session>> open(const OldUser& user) override {
    auto session = std::make_unique<remote::Session>(network_, url_of(user), options_.imap);
    TRY(session->start());
    return session;
  }

  Result<std::optional<mail::Scripts>> read_scripts(const OldUser& user) override {
    if (options_.sieve_port == 0) return std::nullopt;
    remote::Url url = url_of(user);
    url.server.port = options_.sieve_port;
    const Result<mail::Scripts> scripts = read_remote_scripts(network_, url, options_.imap);
    if (!scripts) return fail("ManageSieve (see --sieve-port)", scripts.error());
    return *scripts;
  }

  Result<std::map<mail::Uid, std::string>> read_uidls(const OldUser& /*user*/) override { return {}; }

 private:
  remote::Url url_of(const OldUser& user) const { return {server_.is_imaps, user.name, server_.server}; }

  Network& network_;
  remote::Url server_;
  RemoteSiteOptions options_;
};

}  // namespace

Result<std::unique_ptr<OldSite>> open_remote_site(Network& network, RemoteSiteOptions options) {
  std::string url = options.imap.url;
  if (url.contains('@'))
    return fail(Errc::invalid, "the URL must name only the server, as imaps://HOST does");
  remote::Url server = TRY(remote::Url::parse(url.insert(url.find("://") + 3, "anyone@")));
  return std::make_unique<RemoteSite>(network, std::move(server), std::move(options));
}

}  // namespace restante::migrate
