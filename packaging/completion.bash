# Bash completion for spanlink. Commands, flags and keys come from the program's own help.
# shellcheck shell=bash

_spanlink_choices() {
    local program=$1 command=$2 previous=$3 current=$4
    case $previous in
    --set) "$program" train --help | sed -n 's/^  \([a-z0-9_.]*=\).*/\1/p' ;;
    --device) echo auto cpu cuda ;;
    --format) echo jsonl conll conllu allennlp resolved edits entities text html ;;
    --replace) echo pronouns descriptions ;;
    --from) echo text markdown html transcript csv jsonl conll conllu ;;
    --singletons) echo keep drop ;;
    *)
        if [[ $current == -* ]]; then
            "$program" "$command" --help | sed -n 's/^ *\(-., \)\{0,1\}\(--[a-z-]*\) .*/\2/p'
            echo --help
        fi
        ;;
    esac 2>/dev/null
}

_spanlink_bundled() {
    case $1 in
    predict | evaluate) echo en en-fast en-fiction en-large ;;
    train | plan) echo deberta-v3-large en en-fast en-fiction en-large small spanbert-base spanbert-large xlm-roberta-base ;;
    esac
}

_spanlink() {
    local program=${1/#\~/$HOME} current=$2 previous=$3 command=${COMP_WORDS[1]} choices
    if ((COMP_CWORD == 1)); then
        choices="$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]*\) .*/\1/p') --help --version"
    else
        choices=$(_spanlink_choices "$program" "$command" "$previous" "$current")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
    if [[ $previous == --set ]]; then
        compopt -o nospace 2>/dev/null
    elif ((COMP_CWORD == 2)) && [[ -z $choices ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(
            compgen -W "$(_spanlink_bundled "$command")" -- "$current"
            compgen -f -- "$current"
        )
    fi
}

complete -o default -F _spanlink spanlink
