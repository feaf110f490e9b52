# The command itself says what fits, so this knows none of its options.

function __callsight_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r -- '^~/' '' $words[1]; and echo ~/)
    set program (command -s -- "$program[2]$program[1]"); or return
    set -l answers ($program --complete $words[2..] (string unescape -- "$word"; or echo "$word") 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$word"; or echo)
    set -l path (string replace -r -- '^--[^=]*=' '' "$word")

    switch "$answers[1]"
        case :files
            printf "%s\n" "$option"(__fish_complete_path "$path")
        case :directories
            printf "%s\n" "$option"(__fish_complete_directories "$path")
        case :programs
            complete -C "$word"
        case '*'
            printf "%s\n" $answers
    end
end

complete -c callsight -f -a '(__callsight_complete)'
