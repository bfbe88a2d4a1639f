# semaphore.pl PORT: four workers share a semaphore. A request with seconds starts maintenance.
use strict;
use warnings;
use IO::Socket::INET;
use IPC::SysV qw(IPC_PRIVATE);

my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ARGV[0]", Listen => 128) or die $!;
my $semaphore = semget(IPC_PRIVATE, 1, 0600) // die $!;
sub add { semop($semaphore, pack("s!3", 0, shift, 0)) or die $! }
add(1);

pipe(my $jobs, my $submit) or die $!;
$submit->autoflush;
my $maintenance = fork // die $!;
unless ($maintenance) {
    while (my $seconds = <$jobs>) {
        add(-1);
        select(undef, undef, undef, $seconds);
        add(1);
    }
    exit;
}

for (1 .. 4) {
    next if fork // die $!;
    while (my $client = $listener->accept) {
        my $seconds = <$client> // next;
        add(-1);
        add(1);
        print $client "$maintenance\n";
        print $submit $seconds if $seconds > 0;
    }
    exit;
}
wait;
