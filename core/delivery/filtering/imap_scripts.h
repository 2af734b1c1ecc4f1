#pragma once

#include "core/delivery/service.h"

namespace restante::delivery {

// Runs the site's and the user's scripts for what a user does in IMAP (RFC 6785). It borrows the service.
class ImapScripts final : public access::EventListener {
 public:
  explicit ImapScripts(const Service& service) : service_(service) {}

  bool may_care_about(access::MailEvent::Cause cause) const override;
  void handle(const access::Principal& principal, const access::MailEvent& event) override;

 private:
  const Service& service_;
};

}  // namespace restante::delivery
