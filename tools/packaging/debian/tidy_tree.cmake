# Fits the staged files to Debian's policy, before CPack packs them.
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")

file(GLOB pages "${share}/man/man*/*")
execute_process(COMMAND gzip -9 --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE "${share}/zsh/site-functions")
