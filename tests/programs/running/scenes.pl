# miniperl loads no module, so the scenes that it runs use none.
$| = 1;

sub pause { select undef, undef, undef, $_[0] }

sub now {
    my $time = "\0" x 16;
    syscall 228, 1, $time; # clock_gettime(CLOCK_MONOTONIC)
    my ($seconds, $nanoseconds) = unpack 'qq', $time;
    return $seconds * 1_000_000_000 + $nanoseconds;
}

sub leaf { 1 }
sub work { leaf() for 1 .. ($_[0] || 1000); 0 }

sub dive {
    pause(0.01);
    dive($_[0] - 1) if $_[0] > 1;
}

sub recurse {
    my $start = now();
    dive(10);
    return now() - $start;
}

sub threads {
    require threads;
    $_->join for map { threads->create(\&work, 20_000) } 1 .. 2;
    0;
}

sub thrower { die "thrown\n" }
sub middle { for (1) { thrower() } }
sub catcher { eval { middle() } }

sub throw {
    my $start = now();
    catcher() for 1 .. 100;
    my $taken = now() - $start;
    pause(0.05);
    leaf();
    return $taken;
}

sub inner { print "waiting\n"; scalar <STDIN> }
sub outer { inner(); leaf() }

sub target { 1 }
sub jumper { goto &target }
sub jumps { jumper() for 1 .. 10; 0 }

sub nap { pause(0.05) }
sub to_builtin { @_ = ('x'); goto &utf8::is_utf8 }
sub matcher { 'ab' =~ /a(?{ 1 })b/ }
sub back_to_caller { @_ = (1); goto &tricks }

sub tricks {
    return if $_[0];
    to_builtin();
    nap();
    matcher();
    back_to_caller();
    nap();
    0;
}

sub by_name { 1 }
sub overloaded { 1 }
sub declared_later;
sub Thing::method { 1 }
sub Lazy::AUTOLOAD { 1 }
sub place : lvalue { $place }
sub early { for (1) { return 1 } }

sub ways {
    eval 'package Callable; use overload "&{}" => sub { \&main::overloaded }; 1' or die;
    my sub lexical { 1 }
    my $declared = \&declared_later;
    *declared_later = \&target;
    for (1 .. 10) {
        &{'by_name'}();
        (bless {}, 'Callable')->();
        (bless sub { 1 }, 'Thing')->();
        Thing->method;
        Lazy::missing();
        Lazy->missing;
        $declared->();
        place() = 1;
        early();
        lexical();
    }
    0;
}

sub to_xs { goto &List::Util::max }

# XS subs that return, call back, croak, and are left by a callback's die.
sub xs {
    require List::Util;
    my $start = now();
    for (1 .. 10) {
        List::Util::sum(1, 2);
        &List::Util::first(sub { leaf() }, 1);
        to_xs(1, 2);
        eval { &List::Util::reduce(1, 2, 3) };
        eval { &List::Util::any(sub { thrower() }, 1) };
        my @sorted = sort { leaf() } 1, 2;
    }
    my $taken = now() - $start;
    pause(0.05);
    leaf();
    return $taken;
}

sub names {
    # The lexer takes no name so long.
    for my $name (my @names = ('größe_計算', map { 'a' x 1023 . $_ } 'x', 'y')) {
        utf8::decode($name);
        Sub::Util::set_subname("main::$name", sub { $name })->();
    }
    0;
}

my %aliases = (count => 'work', middle => 'outer');
if ($ARGV[0]) { require "$_.pm" for 'threads', 'overload', 'List/Util', 'Sub/Util' }
print "ready\n";
while (my $line = <STDIN>) {
    chomp $line;
    my $result = &{\&{$aliases{$line} || $line}}();
    print "done $result\n";
}
