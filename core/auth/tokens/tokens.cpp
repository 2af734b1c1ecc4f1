#include "core/auth/tokens/tokens.h"

#include <algorithm>

#include "core/auth/tokens/claims.h"
#include "core/mime/transfer_encoding.h"
#include "core/wire/http.h"
#include "io/scheduler.h"

namespace restante::auth {
namespace {

constexpr std::size_t max_token_bytes = 16UZ << 10;
constexpr std::size_t max_key_set_bytes = 1UZ << 20;
constexpr std::size_t max_introspection_bytes = 32UZ << 10;
constexpr std::size_t max_introspections = 1024;
constexpr Duration keys_refresh = 5min;
constexpr Duration keys_lifetime = 1h;  // While their provider does not answer.
constexpr Duration keys_pause = 1s;     // Between two loads, however many forged tokens come.

}  // namespace

Result<std::string> Tokens::name_in(const std::string& token) {
  const OauthSettings& settings = options_.oauth;
  if (token.empty() || token.size() > max_token_bytes)
    return fail(Errc::denied, "a token has 1 byte to 16 KiB");
  if (has_keys() && std::ranges::count(token, '.') == 2)
    return judge_claims(TRY(open_jwt(token)), ClaimsOf::jwt, settings, ports_.clock.wall());
  if (!settings.introspection_url) return fail(Errc::denied, "the token is no JWT");

  const auto key = chunks::Address::of(token);
  const auto known = introspections_.find(key);
  Introspection answer{.asked = deadline_in(0s)};
  if (known != introspections_.end() && known->second.asked + options_.cache_time > answer.asked) {
    answer = known->second;
  } else {
    answer.claims = TRY(introspect(token));
  }
  std::string name = TRY(judge_claims(answer.claims, ClaimsOf::introspection, settings, ports_.clock.wall()));
  if (introspections_.size() == max_introspections) introspections_.erase(introspections_.begin());
  introspections_[key] = std::move(answer);
  return name;
}

Result<void> Tokens::probe() {
  if (has_keys()) TRY(load_keys(deadline_in(0s)));
  return options_.oauth.introspection_url ? tolerate(Errc::denied, name_in("probe")) : Result<void>();
}

// The provider may have a new key, so a refusal rests only on keys that were asked for after the token came.
Result<std::string> Tokens::open_jwt(const std::string& token) {
  const Instant came = deadline_in(0s);
  if (!keys_asked_ || *keys_asked_ + keys_refresh < came) (void)load_keys(came - keys_refresh);
  const auto open = [&]() -> Result<std::string> {
    if (!keys_ || keys_expire_ < came) return fail(Errc::not_found);
    return offload([&, keys = keys_] { return keys->open(token); });
  };
  if (Result<std::string> claims = open(); !failed_with(claims, Errc::not_found)) return claims;
  TRY(load_keys(came));
  Result<std::string> claims = open();
  return failed_with(claims, Errc::not_found) ? fail(Errc::denied, claims.error().message) : claims;
}

// All who wait share the next try.
Result<void> Tokens::load_keys(Instant since) {
  const Mutex::Lock lock(loading_);
  if (keys_asked_ && *keys_asked_ >= since) return keys_loaded_;
  if (keys_asked_) TRY(sleep_for(std::max<Duration>(*keys_asked_ + keys_pause - deadline_in(0s), 0s)));
  const Instant asked = deadline_in(0s);
  const std::optional<Instant> asked_before = std::exchange(keys_asked_, asked);
  Result<KeySet> keys = read_keys();
  if (failed_with(keys, Errc::cancelled)) keys_asked_ = asked_before;
  if (failed_with(keys, Errc::cancelled)) return without_value(keys);
  if (!keys) return keys_loaded_ = fail(Errc::unavailable, "the keys for tokens: " + keys.error().message);
  keys_ = std::make_shared<const KeySet>(*std::move(keys));
  keys_expire_ = asked + keys_lifetime;
  return keys_loaded_ = {};
}

Result<KeySet> Tokens::read_keys() {
  const OauthSettings& settings = options_.oauth;
  return KeySet::parse(TRY(
      settings.keys_url ? fetch(ports_.network, settings.tls.get(), *settings.keys_url,
                                {.max_answer_bytes = max_key_set_bytes}, deadline_in(options_.timeout))
                        : ports_.disk.read_one({.path = settings.keys_file, .length = max_key_set_bytes})));
}

// RFC 7662. RFC 6749, section 2.3.1, has the client's name and secret encoded twice.
Result<std::string> Tokens::introspect(const std::string& token) {
  const OauthSettings& settings = options_.oauth;
  wire::HttpRequest request{.fields = "Accept: application/json\r\n",
                            .form = "token_type_hint=access_token&token=" + wire::percent_encoded(token),
                            .max_answer_bytes = max_introspection_bytes};
  const std::string login =
      wire::percent_encoded(settings.client_id) + ':' + wire::percent_encoded(settings.client_secret);
  if (!settings.client_id.empty())
    request.fields += "Authorization: Basic " + mime::to_base64(login) + "\r\n";
  return fetch(ports_.network, settings.tls.get(), settings.introspection_url.value_or(wire::HttpUrl()),
               request, deadline_in(options_.timeout));
}

}  // namespace restante::auth
