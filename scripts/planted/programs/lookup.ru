# Each request looks up a name.
require "resolv"

run(lambda do |env|
  Resolv::DNS.open(nameserver: ["127.0.0.1"]) do |dns|
    dns.getresources("#{env["PATH_INFO"][1..]}host.test.", Resolv::DNS::Resource::IN::A)
  end
  [200, { "content-length" => "2" }, ["ok"]]
end)
