fconfigure stdout -buffering line

proc leaf {} { return 1 }

proc work {} {
    for {set i 0} {$i < 1000} {incr i} leaf
    return 0
}

proc dive depth {
    after 10
    if {$depth > 1} { dive [incr depth -1] }
}

# The clock has microseconds.
proc since start { expr {([clock microseconds] - $start + 1) * 1000} }

proc recurse {} {
    set start [clock microseconds]
    dive 10
    since $start
}

proc thrower {} { error thrown }
proc middle {} { namespace eval :: thrower }
proc catcher {} { catch middle }

proc throw {} {
    set start [clock microseconds]
    for {set i 0} {$i < 100} {incr i} catcher
    set taken [since $start]
    after 50
    leaf
    return $taken
}

proc inner {} { puts waiting; gets stdin }
proc outer {} { inner; leaf }

proc paused {} { yield }
proc driver name { if {[info commands $name] eq ""} { coroutine $name paused } else { $name } }

proc fibers {} {
    driver first
    after 50
    set start [clock microseconds]
    driver second
    driver second
    set taken [since $start]
    after 50
    leaf
    return $taken
}

oo::class create Thing { method act {} { leaf } }
Thing create thing
proc hand_over {} { tailcall leaf }

proc ways {} {
    for {set i 0} {$i < 10} {incr i} { thing act; hand_over }
    return 0
}

namespace eval one { proc same {} {}; proc caller {} { same; ::one::same } }
namespace eval two { proc same {} {}; namespace export same }
namespace import two::same

proc spaces {} { one::caller; one::same; same; return 0 }

proc names {} {
    foreach name [list "gr\u00f6\u00dfe_\u8a08\u7b97" [string repeat a 1023]x [string repeat a 1023]y] {
        proc $name {} {}
        $name
    }
    return 0
}

# Each round makes two values.
proc objects count {
    set kept {}
    for {set i 0} {$i < $count} {incr i} { lappend kept [string repeat x 2] }
    return 0
}

set aliases {count work middle outer}
puts ready
while {[gets stdin line] > 0} {
    if {[dict exists $aliases $line]} { set line [dict get $aliases $line] }
    puts "done [{*}$line]"
}
