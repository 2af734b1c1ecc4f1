#pragma once

#include "core/mail/account/login_settings.h"
#include "io/random.h"

// An app password is drawn by the server, and too long to guess. So a quick digest protects it.
namespace restante::auth {

std::string draw_app_password(Random& random);
std::string digest_of_app_password(std::string_view password);
bool is_app_password(const mail::LoginSettings& login, std::string_view password);

}  // namespace restante::auth
