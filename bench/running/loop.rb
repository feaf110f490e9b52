TracePoint.new(:call, :return) {}.enable
$stdout.sync = true

def leaf; end
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

puts "ready"
while (line = gets)
  count = line.to_i
  start = now
  leaf while (count -= 1) >= 0
  puts now - start
end
