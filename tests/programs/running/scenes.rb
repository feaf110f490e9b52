TracePoint.new(:call, :return) {}.enable unless ENV["NO_HOOK"]
$stdout.sync = true

class Point; end

class Scenes
  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  def leaf = 1
  def größe_計算 = 1

  def work(times = 1000)
    times.times { leaf }
    0
  end
  alias count work

  def dive(depth)
    sleep 0.01
    dive(depth - 1) if depth > 1
  end

  def recurse
    start = now
    dive(10)
    now - start
  end

  def threads
    2.times.map { Thread.new { work(20_000) } }.each(&:join)
    0
  end

  def thrower = raise(ArgumentError)
  def passer = [1].each { thrower }

  def catcher
    passer
  rescue ArgumentError
    nil
  end

  def throw
    start = now
    100.times { catcher }
    taken = now - start
    sleep 0.05
    leaf
    taken
  end

  def inner
    puts "waiting"
    $stdin.gets
  end

  def outer
    inner
    leaf
  end

  def paused = Fiber.yield
  def driver(fiber) = fiber.resume

  def fibers
    first, second = 2.times.map { Fiber.new { paused } }
    driver(first)
    sleep 0.05
    start = now
    driver(second)
    driver(second)
    taken = now - start
    sleep 0.05
    leaf
    taken
  end

  # The stacks of collected fibers are used again.
  def abandon
    300.times do |round|
      Fiber.new { paused }.resume
      GC.start if round % 20 == 0
    end
    0
  end

  # These call methods of a hidden class, whose name Ruby 3.1 has collected by then.
  def lambdas
    50.times do |round|
      @kept = Array.new(2000) { |number| round.even? ? [number] : "s#{number}" }
      GC.start if round % 10 == 0
      ->(value) { value }.call(1)
    end
    0
  end

  define_method(:leaver) { return 1 }

  def rescues
    round = 0
    while (round += 1) <= 100
      begin
        round.even? ? raise("thrown") : fail("thrown")
      rescue RuntimeError
        leaver
        leaf
      end
    end
    0
  end

  def names
    größe_計算
    %w[x y].each do |last|
      self.class.class_eval("def #{'a' * 1023}#{last}; end")
      send("#{'a' * 1023}#{last}")
    end
    0
  end

  def objects
    1000.times { Point.new }
    100.times { |number| [number, number, number] }
    0
  end
end

scenes = Scenes.new
puts "ready"
while (line = $stdin.gets)
  puts "done #{scenes.send(line.chomp.sub(/^middle$/, 'outer'))}"
end
