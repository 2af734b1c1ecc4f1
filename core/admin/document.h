#pragma once

#include <string>
#include <string_view>

#include "core/admin/html.h"

// The look that the status page and the console share.
namespace restante::admin {

// A whole page, which loads nothing and has no script. `head` is further markup for its head.
std::string document(std::string_view title, const Html& body, const Html& head = {});

// Cards go into a "div class=cards". Two of half the width stand side by side where there is room.
enum class Width : bool { full, half };
Html card(std::string_view id, const Html& title, const Html& content, Width width = Width::full);

}  // namespace restante::admin
