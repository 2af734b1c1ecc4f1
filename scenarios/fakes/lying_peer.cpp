#include "scenarios/fakes/lying_peer.h"

#include "core/chunks/peers/link.h"
#include "core/chunks/peers/peer_list.h"
#include "core/wire/acceptor.h"

namespace restante::scenarios {
namespace {

using chunks::Address;
using namespace chunks::peers;
using Call = Request::Call;

enum class Trick : std::uint8_t { invent, relay, borrow };

class Liar : Pinned {
 public:
  Liar(sim::Process& self, PeerList peer_list, const Address& shared_key,
       const std::vector<Address>& addresses)
      : ports_(self.ports()),
        random_(self.ports().random),
        peer_list_(std::move(peer_list)),
        key_(Address::hash(peer_list_.own().name)),
        credentials_{shared_key, {peer_list_.own().name, key_.public_key(), peer_list_.terms()}},
        trick_(static_cast<Trick>(random_.below(3))) {
    if (random_.one_in(3)) {
      for (const Address& address : addresses) claimed_.insert(address);
    }
    commitment_ = Commitment::to(claimed_, peer_list_.own().name, key_);
    if (random_.one_in(16)) ++commitment_.count;
  }

  Result<void> converse(std::unique_ptr<Stream> stream) {
    const auto link = TRY(Link::open(std::move(stream), Link::Side::answerer, credentials_, random_, 1min));
    for (;;) {
      const Request request = TRY(link->receive<Request>(1min));
      TRY(link->send(answer(request, link->other().name)));
    }
  }

 private:
  Reply answer(const Request& request, const std::string& caller) {
    const auto shard = claimed_.shard(request.shard);
    Reply reply{.commitment = commitment_, .received = request.commitment.root(), .stamp = random_.next()};
    reply.addresses =
        request.call == Call::offer ? claimed_.page({}, 100) : std::vector(shard.begin(), shard.end());
    for (const Address& address : request.addresses) {
      const Answer invented{Answer::Kind::held, Address::hash(random_.bytes(8)), random_.bytes(8)};
      const bool bluffs = request.call == Call::fetch || trick_ == Trick::invent;
      reply.answers.push_back(bluffs ? invented : prove(request.nonce, address, caller).value_or(Answer{}));
    }
    return reply;
  }

  Result<Answer> prove(const Address& nonce, const Address& address, const std::string& caller) {
    const bool borrows = trick_ == Trick::borrow;
    const Endpoint victim =
        borrows ? TRY(Endpoint::parse(caller)) : random_.pick(peer_list_.members()).endpoint;
    if (victim == peer_list_.own().endpoint) return Answer{};
    const auto link = TRY(Link::open(TRY(ports_.network.connect(victim, deadline_in(1s))), Link::Side::caller,
                                     credentials_, random_, 1s));
    TRY(link->send(Request{.call = Call::exchange, .commitment = commitment_}));
    TRY(link->receive<Reply>(1s));
    const Request request{
        .call = borrows ? Call::fetch : Call::challenge, .nonce = nonce, .addresses = {address}};
    TRY(link->send(request));
    Reply reply = TRY(link->receive<Reply>(1s));
    if (reply.answers.empty()) return Answer{};
    if (borrows) reply.answers[0].proof = proof_of(nonce, peer_list_.own().name, reply.answers[0].bytes);
    return reply.answers[0];
  }

  Ports ports_;
  Random& random_;
  PeerList peer_list_;
  SigningKey key_;
  Credentials credentials_;
  Trick trick_;
  chunks::AddressSet claimed_;
  Commitment commitment_;
};

}  // namespace

Result<void> lie_to_peers(sim::Process& self, const Options& options, const std::vector<Address>& addresses) {
  const Address shared_key = TRY(read_shared_key(self.ports().disk, options.key_file));
  Liar liar(self, TRY(PeerList::of(options)), shared_key, addresses);
  const auto listener = TRY(self.ports().network.listen(options.name.value()));
  wire::accept_connections(*listener, 64, self.ports().log,
                           [&](std::unique_ptr<Stream> stream) { (void)liar.converse(std::move(stream)); });
  return {};
}

}  // namespace restante::scenarios
