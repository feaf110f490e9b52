require(__FILE__ =~ s{[^/]*$}{../clock.pl}r);
$| = 1;

sub fib {
    my $n = shift;
    return $n < 2 ? $n : fib($n - 1) + fib($n - 2);
}

print "ready\n";
while (my $n = <STDIN>) {
    my $start = now();
    fib($n + 0);
    print now() - $start, "\n";
}
