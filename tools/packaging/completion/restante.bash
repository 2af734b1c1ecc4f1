# Completes restante and restante-sim from their own --help.
# shellcheck shell=bash

# Reads the help of the command "$@" into the caller's commands, options and takes_operands. Options add
# up, since those of a command also count after its subcommands.
_restante_read_help() {
    local line section name names type
    commands=() takes_operands=
    while IFS= read -r line; do
        case $line in
            Positionals:) section=$line takes_operands=1 ;;
            [![:space:]]*) section=$line ;;
            '  -'*)
                line=${line:2}
                read -r names type _ <<<"${line%%  *}"
                [[ $type != @(Needs|Excludes): ]] || type=
                for name in ${names//,/ }; do options[$name]=$type; done
                ;;
            '  '[![:space:]]*)
                read -r name _ <<<"$line"
                [[ $section != Subcommands: ]] || commands+=("$name")
                ;;
        esac
    done < <("$@" --help 2>/dev/null)
}

_restante_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$current"); }

_restante() {
    local current=$2 command=("${1/#\~\//$HOME/}") commands takes_operands word type=
    local -A options=()
    _restante_read_help "${command[@]}"

    # Only the names of subcommands reach the program, so completing can change nothing.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $type ]]; then
            [[ $word == = ]] || type=
        elif [[ $word == -* ]]; then
            type=${options[$word]-}
        elif [[ " ${commands[*]} " == *" $word "* ]]; then
            command+=("$word")
            _restante_read_help "${command[@]}"
        fi
    done

    COMPREPLY=()
    case $type in
        *'{'*'}') type=${type#*\{} && _restante_offer "${type//[,\}]/ }" ;;
        DIR*) compopt -o dirnames ;;
        FILE* | CONF* | PATH*) compopt -o default ;;
        ?*) ;;
        *)
            if [[ $current != -* ]] && ((${#commands[@]})); then
                _restante_offer "${commands[*]}"
            elif [[ $current != -* && $takes_operands ]]; then
                compopt -o default
            else
                _restante_offer "${!options[*]}"
            fi
            ;;
    esac
}

complete -F _restante restante restante-sim
