fconfigure stdout -buffering line

proc leaf {} {}
proc loop count { while {[incr count -1] >= 0} leaf }

puts ready
while {[gets stdin count] > 0} {
    set start [clock microseconds]
    loop $count
    puts [expr {([clock microseconds] - $start) * 1000}]
}
