# Completion for bash; zsh takes it after `autoload bashcompinit && bashcompinit`.
# Commands and options are read from --help, so that they cannot go out of date.
_warptally() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command=("${COMP_WORDS[0]}") help commands choices at
    for ((at = 1; ; ++at)); do
        help=$("${command[@]}" --help 2>/dev/null)
        commands=$(sed -n '/^Subcommands:/,/^$/s/^  \([a-z-]\+\) .*/\1/p' <<<"$help")
        ((at < COMP_CWORD)) && grep -qxF -- "${COMP_WORDS[at]}" <<<"$commands" || break
        command+=("${COMP_WORDS[at]}")
    done

    if [[ $previous == -* ]]; then
        choices=$(grep -F -- "$previous " <<<"$help" | sed -n 's/^  -[^{]*{\([^}]*\)}.*/\1/p' | tr , ' ')
    fi
    if [[ -z $choices && $word == -* ]]; then
        choices=$(grep -oE '^  (-[a-z],)?--[a-z-]+' <<<"$help" | grep -oE -- '--[a-z-]+')
    elif [[ -z $choices ]] && ((at == COMP_CWORD)); then
        choices=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _warptally warptally
