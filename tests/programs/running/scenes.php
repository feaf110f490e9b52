<?php
class Scenes {
    static function leaf() { return 1; }
}

function work() { for ($i = 0; $i < 1000; $i++) Scenes::leaf(); return 0; }
function größe_計算() {}

function dive($depth) {
    usleep(10000);
    if ($depth > 1) dive($depth - 1);
}

function recurse() {
    $start = hrtime(true);
    dive(10);
    return hrtime(true) - $start;
}

function thrower() { throw new Exception(); }
function middle() { thrower(); }
function catcher() { try { middle(); } catch (Exception $error) {} }

function throw_many() {
    $start = hrtime(true);
    for ($i = 0; $i < 100; $i++) catcher();
    $taken = hrtime(true) - $start;
    usleep(50000);
    Scenes::leaf();
    return $taken;
}

function inner() { echo "waiting\n"; fgets(STDIN); }
function outer() { inner(); return Scenes::leaf(); }

function numbers() { yield 1; yield 2; yield 3; }

function generators() {
    $start = hrtime(true);
    foreach (numbers() as $number) {
        $before = hrtime(true);
        usleep(20000);
        $start += hrtime(true) - $before;
    }
    return hrtime(true) - $start;
}

function paused() { Fiber::suspend(); }
function driver($fiber) { $fiber->isStarted() ? $fiber->resume() : $fiber->start(); }

function fibers() {
    global $first;
    $first = new Fiber('paused');
    $second = new Fiber('paused');
    driver($first);
    usleep(50000);
    $start = hrtime(true);
    driver($second);
    driver($second);
    $taken = hrtime(true) - $start;
    usleep(50000);
    Scenes::leaf();
    return $taken;
}

// No function is called around these switches.
function sleeper() { Fiber::suspend(); usleep(50000); }

function quiet_switches() {
    $fiber = new Fiber('sleeper');
    $start = hrtime(true);
    $fiber->start();
    $before = hrtime(true);
    usleep(50000);
    $start += hrtime(true) - $before;
    $fiber->resume();
    return hrtime(true) - $start;
}

function names() {
    größe_計算();
    foreach (['x', 'y'] as $last) {
        $name = str_repeat('a', 1023) . $last;
        eval("function $name() {}");
        $name();
    }
    return 0;
}

function farewell() { Scenes::leaf(); echo "done\n"; }

function fatal() {
    register_shutdown_function('farewell');
    ini_set('display_errors', '0');
    trigger_error('the end', E_USER_ERROR);
}

$aliases = ['count' => 'work', 'throw' => 'throw_many', 'middle' => 'outer'];
echo "ready\n";
while ($line = trim(fgets(STDIN))) {
    $result = ($aliases[$line] ?? $line)();
    echo "done $result\n";
}
