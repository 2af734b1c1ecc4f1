#compdef restante restante-sim
# Completes both programs from their own --help.

local -a command=(${~words[1]}) subcommands
local -A types
local word type takes_operands

# Options add up, since those of a command also count after its subcommands.
_restante_read_help() {
    local line section name
    local -a fields
    subcommands=() takes_operands=
    for line in ${(f)"$($command --help 2>/dev/null)"}; do
        fields=(${=${line#  }%%  *})
        case $line in
            Positionals:) section=$line takes_operands=1 ;;
            [^\ ]*) section=$line ;;
            '  -'*) for name in ${(s:,:)fields[1]}; do types[$name]=${fields[2]:#(Needs|Excludes):}; done ;;
            '  '[^\ ]*) [[ $section != Subcommands: ]] || subcommands+=("$fields[1]:${${line##*  }# }") ;;
        esac
    done
}

# Only the names of subcommands reach the program, so completing can change nothing.
_restante_read_help
for word in ${words[2,CURRENT-1]}; do
    if [[ -n $type ]]; then
        type=
    elif [[ $word == -* ]]; then
        type=$types[$word]
    elif (( ${subcommands[(I)${(b)word}:*]} )); then
        command+=($word)
        _restante_read_help
    fi
done
if [[ -z $type ]] && compset -P 1 '--*='; then type=$types[${IPREFIX%=}]; fi

case $type in
    *\{*\}) compadd -- ${(s:,:)${${type#*\{}%\}}} ;;
    DIR*) _files -/ ;;
    FILE* | CONF* | PATH*) _files ;;
    ?*) _message $type ;;
    *)
        if [[ $PREFIX != -* ]] && (( $#subcommands )); then
            _describe command subcommands
        elif [[ $PREFIX != -* && -n $takes_operands ]]; then
            _files
        else
            compadd -- ${(k)types}
        fi
        ;;
esac
