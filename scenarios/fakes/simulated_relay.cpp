#include "scenarios/fakes/simulated_relay.h"

#include "core/wire/acceptor.h"
#include "core/wire/smtp.h"
#include "io/text.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {

void SimulatedRelay::serve(Listener& listener) {
  wire::accept_connections(listener, 1000, process_.ports().log, [this](std::unique_ptr<Stream> stream) {
    wire::Connection client(std::move(stream), 24h);  // It outlasts every pause of a worker.
    (void)report_violation(process_.world(), converse(client));
  });
}

Result<void> SimulatedRelay::converse(wire::Connection& client) {
  Mail mail;
  for (std::string_view reply = "220 relay";;) {
    TRY(client.send(fmt::format("{}\r\n", reply)));
    const std::string line = TRY(client.input().line(1000));
    std::string_view rest = line;
    const std::string_view verb = take_until(rest, ' ');
    if (verb == "EHLO") {
      reply = "250-relay\r\n250 SIZE 100000";
    } else if (verb == "MAIL") {
      mail.sender = TRY(wire::parse_smtp_path(rest, "FROM:")).address;
      reply = TRY(draw_reply(mail, "250 ok"));
    } else if (verb == "RCPT") {
      reply = TRY(draw_reply(mail, "250 ok"));
      if (reply.starts_with('2')) mail.recipients.insert(TRY(wire::parse_smtp_path(rest, "TO:")).address);
    } else if (verb == "DATA") {
      reply = TRY(draw_reply(mail, "354 go on"));
      if (reply.starts_with('3')) return take_message(client, std::move(mail));
    } else {
      return verb == "QUIT" ? Result<void>() : violation("the relay is told {}", line);
    }
  }
}

Result<void> SimulatedRelay::take_message(wire::Connection& client, Mail mail) {
  mail.invited = process_.world().elapsed();
  TRY(client.send("354 go on\r\n"));
  TRY(wire::read_smtp_data(client.input(), [&](std::string_view piece) { mail.message += piece; }));
  mail.is_accepted = !is_moody();
  mail.is_put_off = !mail.is_accepted && !process_.world().chance().one_in(3);
  TRY(witness_(mail));
  if (is_moody()) return {};
  if (is_moody()) TRY(sleep_for(1ms * draw_magnitude(process_.world().chance(), 20)));
  const char* refusal = mail.is_put_off ? "451 not now\r\n" : "554 never\r\n";
  TRY(client.send(mail.is_accepted ? "250 queued\r\n" : refusal));
  const std::string farewell = TRY(client.input().line(1000));
  if (farewell != "QUIT") return violation("the relay is told more after a message");
  return {};
}

Result<const char*> SimulatedRelay::draw_reply(const Mail& mail, const char* success) {
  Random& chance = process_.world().chance();
  if (is_moody()) TRY(sleep_for(1ms * draw_magnitude(chance, 16)));
  if (!is_moody()) return success;
  if (chance.one_in(3)) return fail(Errc::closed);
  if (!chance.one_in(3)) return "451 not now";
  refused_.insert(mail.sender);
  return "550 never";
}

}  // namespace restante::scenarios
