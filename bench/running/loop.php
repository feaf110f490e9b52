<?php
function leaf() {}

echo "ready\n";
while ($count = (int)fgets(STDIN)) {
    $start = hrtime(true);
    while ($count--) leaf();
    echo hrtime(true) - $start, "\n";
}
