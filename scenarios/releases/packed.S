// What tools/pack-fixtures has made of the fixtures.
  .section .rodata
  .global restante_old_stores, restante_old_stores_end
restante_old_stores:
  .incbin PACKED
restante_old_stores_end:
  .section .note.GNU-stack, "", %progbits
