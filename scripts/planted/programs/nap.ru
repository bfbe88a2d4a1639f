# A request sleeps for as many seconds as its query says.
run(lambda do |env|
  sleep(env["QUERY_STRING"].to_f)
  [200, { "content-length" => "2" }, ["ok"]]
end)
