# miniperl has no Time::HiRes.
sub now {
    my $time = "\0" x 16;
    syscall 228, 1, $time; # clock_gettime(CLOCK_MONOTONIC)
    my ($seconds, $nanoseconds) = unpack 'qq', $time;
    return $seconds * 1_000_000_000 + $nanoseconds;
}

1;
