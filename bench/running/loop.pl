require(__FILE__ =~ s{[^/]*$}{../clock.pl}r);
$| = 1;

sub leaf { }

print "ready\n";
while (my $count = <STDIN>) {
    my $start = now();
    leaf() for 1 .. $count;
    print now() - $start, "\n";
}
