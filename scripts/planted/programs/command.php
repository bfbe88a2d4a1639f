<?php
// With `seconds`, it runs a command that computes for that long and prints its pid.
if (isset($_GET['seconds'])) {
    $work = '$end = time + shift; 1 while time < $end; print $$';
    echo shell_exec('exec /usr/bin/perl -MTime::HiRes=time -e ' . escapeshellarg($work) . ' '
        . (float) $_GET['seconds']);
}
