# shellcheck shell=bash disable=SC2016
# feather FILE: writes the records on stdin, each "TIMESTAMP ID [KEY=VALUE...]". The keys are pid (1),
# cpu (0), type (1), irq (0) and seq (the last plus one).
feather() {
	perl -ane 'next unless @F;
		%f = (pid => 1, cpu => 0, type => 1, irq => 0, seq => ($seq + 1) % 2**32,
			map { split /=/ } @F[2 .. $#F]);
		$seq = $f{seq};
		print pack "VvvVCCCx", $F[0] % 2**32, $F[0] >> 32, @f{qw(pid seq cpu)}, $F[1],
			$f{type} | $f{irq} << 2' >"$1"
}
